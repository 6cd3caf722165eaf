"""How images come in: received, validated, stored, routed to cases, and corrected when they come again."""
