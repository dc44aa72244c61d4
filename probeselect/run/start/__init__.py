"""Where a run starts, and at what scale."""
