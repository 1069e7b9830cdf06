"""Generalized linear models: families, Fisher scoring, and the fitted model."""
