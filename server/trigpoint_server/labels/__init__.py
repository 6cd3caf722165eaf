"""Labels in and out, and which human points may teach or test."""
