"""Features, ground truth and classifiers of ambiguous terms."""
