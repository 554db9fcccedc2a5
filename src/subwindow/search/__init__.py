"""Box sets, constraints and budgets; the two engines, `loop` and `sweep`; and the baselines."""
