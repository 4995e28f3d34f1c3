"""Findings about stored memories, and rule checks."""
