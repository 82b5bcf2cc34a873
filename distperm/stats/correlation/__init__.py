"""Permutation tests of the correlation of each gene with its own causes."""
