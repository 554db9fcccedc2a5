"""The engine for plain sums: branch on rows, and solve the columns by Kadane's algorithm.

Read `state`, then `schedule`. The stages are in `bounds` and `solving`, and rest on `runs`.
"""
