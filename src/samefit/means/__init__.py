"""Estimated marginal means: averages of predictions over a reference grid, and their contrasts."""
