"""Tables of the is-a graph."""
