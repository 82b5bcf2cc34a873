"""A whole matrix in one table, wide or long."""
