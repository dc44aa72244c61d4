"""What the evaluations that were made say about the answer."""
