"""From guidance files, notes and transcripts to candidates."""
