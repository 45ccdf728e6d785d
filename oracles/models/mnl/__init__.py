"""The multinomial logit (MNL) model."""
