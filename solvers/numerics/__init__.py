"""Models and steps that the solvers are built from."""
