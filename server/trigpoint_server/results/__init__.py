"""What a signature yields: a structured report and a presentation state."""
