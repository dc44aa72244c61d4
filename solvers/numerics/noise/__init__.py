"""The parts of the trust region for noisy objectives."""
