"""From a catalog and a model to a plan, its checks and its page."""
