"""The audit trail of who saw and changed what: recording, searching and exporting its events."""
