"""Box sets and constraints, the branch-and-bound loop, and the baselines it replaces."""
