"""What is served to an agent, and when."""
