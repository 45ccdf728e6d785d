"""Saved models and learners."""
