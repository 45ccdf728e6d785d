"""Environments, and the seeded runner that plays learners in them."""
