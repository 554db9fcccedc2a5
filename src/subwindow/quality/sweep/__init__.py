"""The fast exact search for plain sums: branch on rows, and solve the columns by Kadane."""
