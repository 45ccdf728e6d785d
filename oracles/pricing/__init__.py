"""Joint assortment and pricing for one MNL, with continuous prices."""
