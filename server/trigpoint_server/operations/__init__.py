"""Logs, metrics and checks. None of them holds patient data."""
