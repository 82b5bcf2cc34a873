"""Copy-number segments and mutation calls, each as a matrix of genes."""
