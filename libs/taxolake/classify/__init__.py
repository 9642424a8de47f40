"""Estimators, and their training and scoring on Spark."""
