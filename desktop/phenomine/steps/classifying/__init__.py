"""The parts of `classify`, `predict` and their relatives."""
