"""0/1 programs: the linear inner step of candidate sets and of assortments under rules."""
