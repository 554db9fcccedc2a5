"""Scores of boxes, each with its bound on a set of boxes."""
