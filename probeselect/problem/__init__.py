"""What is asked: the variables, the constraints and the objective's values."""
