"""Comparing two groups of samples gene by gene, which `explain` and `outliers` share."""
