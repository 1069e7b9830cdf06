"""Blocks in, triangular factor and least-squares solution out. Knows no formulas and no pandas."""
