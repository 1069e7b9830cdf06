"""Repeating a result in R."""
