"""The scripted endpoint. It runs in moto's interpreter, not in pytest's."""
