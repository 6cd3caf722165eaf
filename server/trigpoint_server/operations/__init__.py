"""Keeping an installation running: the sweep, job control, health checks, metrics and upgrades."""
