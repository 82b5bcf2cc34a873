"""From a file's bytes to its lines, cells and numbers."""
