"""Which terms of a graph have more than one sense: features, ground truth, classifiers and their analysis."""
