"""Erasing a patient: their rows, their files, and their name wherever it was written."""
