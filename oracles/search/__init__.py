"""Searches that work on any choice model."""
