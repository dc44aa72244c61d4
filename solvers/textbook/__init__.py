"""DE and PSO as the paper ran them, and as selector files of the first release expect them."""
