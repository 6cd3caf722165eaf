"""From the outputs of the networks to bins, regions, intervals and flags. Free of torch."""
