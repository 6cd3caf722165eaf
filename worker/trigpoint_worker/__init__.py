"""Celery workers: take a job, call the library, store the result through the server's services."""
