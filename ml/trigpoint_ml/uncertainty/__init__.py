"""From an ensemble's disagreement to bins, regions and flags. Free of torch."""
