"""Synthetic lateral head radiographs, for the demo and the tests."""
