"""Sample ids, and a matrix that has a file for each sample."""
