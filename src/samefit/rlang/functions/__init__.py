"""The R functions that a formula may call."""
