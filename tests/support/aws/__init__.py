"""A simulated AWS account for end-to-end tests: moto, behind a scripted endpoint."""
