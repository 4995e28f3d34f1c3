"""From a task to the few memories that matter."""
