"""Estimating how well a classifier does."""
