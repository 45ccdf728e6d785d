"""Business rules, and the linear rows that they become."""
