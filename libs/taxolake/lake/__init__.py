"""The Spark session, the Delta tables, the model store and the run log."""
