"""How often a result's verdict is wrong."""
