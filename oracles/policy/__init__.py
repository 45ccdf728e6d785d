"""The policy LP of contextual bandits with knapsacks (CBwK), and its oracles."""
