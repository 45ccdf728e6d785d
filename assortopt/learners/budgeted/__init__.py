"""Learners that must keep within budgets."""
