"""Estimation of the MNL model, shared by the learners and by offline fits."""
