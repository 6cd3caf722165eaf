"""Landmark localisation with uncertainty: a library with no web, database or queue in it."""
