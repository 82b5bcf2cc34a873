"""A matrix that is an object in memory, or in a binary file."""
