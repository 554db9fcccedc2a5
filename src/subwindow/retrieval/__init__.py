"""Finding an example in a collection: the index, and the search over all its images."""
