"""Memory for AI coding agents that people own."""

__version__ = "0.1.0"
