"""A run's data: selecting and matching samples and genes, preprocessing, and labels."""
