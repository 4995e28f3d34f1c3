"""The memory file format and its merge. Pure: no files, no git."""
