"""What the run has measured of the objective, from evaluations that it made anyway."""
