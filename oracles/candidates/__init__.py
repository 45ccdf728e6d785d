"""The sets that survive CB-MNL's pruning, held as linear rows."""
