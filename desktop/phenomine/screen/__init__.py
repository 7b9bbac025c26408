"""Whole screens: a Parquet store of cells, and the workers that fill it."""
