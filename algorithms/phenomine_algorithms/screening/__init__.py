"""Plates of wells: image quality, normalisation, hits and dose responses."""
