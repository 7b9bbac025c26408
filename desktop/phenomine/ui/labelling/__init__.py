"""Labelling cells: the classes, the gallery, and the model that learns meanwhile."""
