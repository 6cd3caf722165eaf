"""One file a command. Each imports torch or the server only when it runs, so that the others start fast."""
