"""A naive second opinion on plans. It shares no code with the engine; see docs/development.md."""
