"""Merges that git, `sync` or `profile merge` left unfinished, and what follows a merge."""
