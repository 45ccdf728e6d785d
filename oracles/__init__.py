"""Optimisation oracles. They know nothing of learning, files or tables; `assortopt` re-exports them."""
