"""`taxolake report`, for spark-submit."""

from taxolake.cli import main

main("report")
