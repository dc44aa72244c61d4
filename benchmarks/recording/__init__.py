"""Making runs, and storing them so that none is made twice."""
