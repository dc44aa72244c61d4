"""The checkpoint: its format, its file, and carrying on from it."""
