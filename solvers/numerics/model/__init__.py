"""The parts of the trust region on a model of every output."""
