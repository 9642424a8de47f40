"""The default method: linear models over hashed n-grams."""
