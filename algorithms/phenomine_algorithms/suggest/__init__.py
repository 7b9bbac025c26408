"""A model quick enough to retrain after every label, and the choice of cells to label next."""
