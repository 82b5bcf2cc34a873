"""Scanning every locus against every gene on the other chromosomes."""
