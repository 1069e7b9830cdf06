"""The bootstrap of a model's coefficients."""
