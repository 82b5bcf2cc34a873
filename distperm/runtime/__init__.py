"""A run's plan: its stages, their sizes and their receipts, as one Dask graph."""
