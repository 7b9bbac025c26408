"""A session: the graph of steps, the labels, undo and storage."""
