"""`taxolake models`, for spark-submit."""

from taxolake.cli import main

main("models")
