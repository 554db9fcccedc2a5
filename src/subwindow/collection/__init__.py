"""A detector over whole folders: counts, label files and resuming."""
