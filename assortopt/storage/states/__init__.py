"""What is saved of each class. Tags and field names are the file format: changing one needs a migration."""

from assortopt.storage.states import budgeted, estimates, fits, learners, oracles, shop, substitution

__all__ = ["budgeted", "estimates", "fits", "learners", "oracles", "shop", "substitution"]
