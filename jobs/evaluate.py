"""`taxolake evaluate`, for spark-submit."""

from taxolake.cli import main

main("evaluate")
