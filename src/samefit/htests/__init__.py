"""Describing data, and comparing groups."""
