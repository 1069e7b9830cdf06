"""Designed experiments: aov, error strata, tables of means, Tukey's method and effect sizes."""
