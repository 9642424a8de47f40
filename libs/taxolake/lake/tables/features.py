"""Tables that `featurize` writes."""
