"""Changing a model, and searching for a better one."""
