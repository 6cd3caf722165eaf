"""Imported labels, and which human points may teach or test."""
