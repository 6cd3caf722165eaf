"""Whose doubt it is, which decides what would help."""

from enum import StrEnum


class Doubt(StrEnum):
    MODEL = "the model does not know"
    """More training data would help."""
    READERS = "readers would disagree"
    """A second reader would help."""
