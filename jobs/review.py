"""`taxolake review`, for spark-submit."""

from taxolake.cli import main

main("review")
