"""Sending results to a PACS, and telling other systems."""
