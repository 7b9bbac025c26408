"""Phenomine as a program on this computer: what it is made of, and its place on the desktop."""
