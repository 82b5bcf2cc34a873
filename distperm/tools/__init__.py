"""The commands that are not analyses."""
