"""The is-a graph: its edges, components, neighbourhood features and queries."""
