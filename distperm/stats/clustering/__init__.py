"""Classes of cases: by a mixture of Gaussians, or by the outlier genes that they share."""
