"""What the known sources call things, as tables of names."""
