"""Each setting, declared once, and the layers that set it."""
