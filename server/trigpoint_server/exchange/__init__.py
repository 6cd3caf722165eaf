"""Importing images and labels into a project, and exporting its points."""
