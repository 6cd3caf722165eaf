"""Sending signed results, and their withdrawals, to other systems.

An admin adds `destinations`, each of one of the `kinds`. A signature then queues `deliveries`, which carry
the report's `dicom` files or one of the `events`.
"""
