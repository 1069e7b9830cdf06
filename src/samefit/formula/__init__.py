"""A parsed formula to its terms. Knows no data."""
