"""The parts of the evolution strategy for mixed spaces."""
