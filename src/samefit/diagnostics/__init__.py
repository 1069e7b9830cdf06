"""Influence, collinearity and tests of the residuals."""
