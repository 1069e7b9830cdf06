"""What a model is, the kinds of model, and their bridge to statsmodels."""
