"""Training a selector that probes, decides once, and resumes its choice."""
