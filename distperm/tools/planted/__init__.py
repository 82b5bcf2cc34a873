"""The effects that a simulation plants on top of its amplicons and classes, a file each."""
