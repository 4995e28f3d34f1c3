"""Use cases that span the parts below."""
