"""`distperm study`: from a cBioPortal download to a config, its results and their index."""
