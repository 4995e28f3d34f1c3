"""Credentials and personal data in text."""
