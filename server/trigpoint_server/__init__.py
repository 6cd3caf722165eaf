"""The service: its data, its rules and its routes. It never loads torch."""
