"""Background work, tracked as rows."""
