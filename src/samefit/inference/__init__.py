"""Summaries, analyses of variance, intervals, predictions and hypothesis tests."""
