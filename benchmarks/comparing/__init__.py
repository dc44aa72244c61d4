"""Studies: every competitor on every problem, and their scores."""
