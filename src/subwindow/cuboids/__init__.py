"""The best boxes of a volume, found by searching sums of its slices as maps."""
