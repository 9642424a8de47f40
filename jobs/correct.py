"""`taxolake correct`, for spark-submit."""

from taxolake.cli import main

main("correct")
