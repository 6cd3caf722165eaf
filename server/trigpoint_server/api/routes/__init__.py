"""The routes under /api, one file for each resource.

A route names its guard first, finds its rows, and calls a service. Its name and docstring become its summary
and description in the API reference. The name is also its label in the log and the metrics.
"""
