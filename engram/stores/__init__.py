"""Finding stores and profiles."""
