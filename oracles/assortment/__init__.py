"""Static assortment problems under the multinomial logit (MNL) model, and their oracles."""
