"""Tokens, n-grams and vectors."""
