"""A run's life: its identity, its folder's history, its commit, and the result that it gives."""
