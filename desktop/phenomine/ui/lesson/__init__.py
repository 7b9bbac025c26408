"""A lesson on overfitting, the curse of dimensionality and cross-validation."""
