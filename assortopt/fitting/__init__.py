"""Fitting the MNL model to a sales log."""
