"""Clustering cases by the outlier genes that they share."""
