"""Cases: their predictions, flags, reviews, blind reads and signatures. `workflow` makes every change."""
