"""Cases: their predictions, flags, reviews, blind reads and signatures. Start at `workflow`."""
