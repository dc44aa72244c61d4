"""The run as a state machine: it can be pickled, and it calls no objective."""
