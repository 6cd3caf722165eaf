"""A protocol with its members, cases and releases."""
