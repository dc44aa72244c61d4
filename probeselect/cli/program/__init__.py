"""An external program as the objective."""
