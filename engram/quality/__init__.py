"""Whether a store is sound, and what is wrong with what it says."""
