"""Focal peaks of copy number: each sample's events, their peel-off, and the null of rotated genomes."""
