"""Merging stores, profiles and remotes."""
