"""Measurements on real data. Each module is a command: `python -m bench.NAME`."""
