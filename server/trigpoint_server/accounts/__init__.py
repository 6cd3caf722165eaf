"""People and programs, and what each may do."""
