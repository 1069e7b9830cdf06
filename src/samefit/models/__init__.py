"""The fitted model, and the statsmodels objects that stand for it."""
