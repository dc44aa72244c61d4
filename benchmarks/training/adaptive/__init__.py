"""Training the default's kind of selector, which decides throughout a run."""
