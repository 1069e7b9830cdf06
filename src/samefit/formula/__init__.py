"""Formula text to a tree, back to text, and on to terms. Knows no data."""
