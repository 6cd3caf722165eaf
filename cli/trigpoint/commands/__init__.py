"""The commands, by subject. Each imports torch or the server only when it runs, so all start fast."""
