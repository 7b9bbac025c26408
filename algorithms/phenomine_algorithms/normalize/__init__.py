"""Putting values on a common scale."""
