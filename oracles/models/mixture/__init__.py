"""Mixtures of MNL models: customer segments that are all shown the same set."""
