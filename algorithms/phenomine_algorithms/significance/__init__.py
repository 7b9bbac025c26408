"""Comparing groups."""
