"""The nested logit model and its routes."""
