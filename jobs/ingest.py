"""`taxolake ingest`, for spark-submit."""

from taxolake.cli import main

main("ingest")
