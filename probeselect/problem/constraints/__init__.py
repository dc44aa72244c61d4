"""Constraints that cost no evaluation: reading them, and moving points inside them."""
