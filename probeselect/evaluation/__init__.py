"""Calling the objective: in this process, in batches or on workers."""
