"""Bandit learners. None holds an optimiser: each calls the oracle that it was given."""
