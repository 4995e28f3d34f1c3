"""Memory for AI coding agents that people own."""

__version__ = "0.3.0"
