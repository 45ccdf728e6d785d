"""Choice models. Each folder holds a model and its own routes."""
