"""Measuring oracles against each other and against baselines."""
