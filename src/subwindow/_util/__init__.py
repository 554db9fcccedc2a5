"""Plumbing that knows nothing of boxes: compiling, files, progress, threads and clusters."""
