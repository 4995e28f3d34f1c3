"""One small description per agent host, and the installer that serves them all."""
