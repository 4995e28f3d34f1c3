"""Rules that hold: the checks, and what breaks them."""
