"""The variables, and the maps between points, rows and the solvers' coordinates."""
