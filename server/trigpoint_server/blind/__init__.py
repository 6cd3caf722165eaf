"""Reads made with neither the prediction nor anybody else's points in view."""
