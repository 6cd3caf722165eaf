"""Feature extractors that the default localiser and the fine stage are built on. One file an encoder."""
