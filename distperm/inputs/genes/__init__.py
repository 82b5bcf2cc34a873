"""Genes' ids, symbols and positions, and the annotations that give them."""
