"""The catalogue of analysis steps: one declaration for each."""
