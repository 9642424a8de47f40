"""The methods of the two papers. docs/methods.md says how each was read."""
