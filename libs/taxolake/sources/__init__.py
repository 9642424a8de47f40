"""Users' files, read into DataFrames."""
