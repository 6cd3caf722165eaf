"""People's decisions on cases."""
