"""Stored images, their patients, and the one way in."""
