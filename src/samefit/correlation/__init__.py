"""Correlations and their tests."""
