"""One function a job: read tables, call the layers below, write tables. This is the Python API."""
