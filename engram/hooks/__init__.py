"""The doors that git and agent hosts call. They run often, so they import little."""
