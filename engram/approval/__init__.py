"""Candidates, checks, plans, the gate and its queue."""
