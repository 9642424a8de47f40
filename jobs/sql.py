"""`taxolake sql`, for spark-submit."""

from taxolake.cli import main

main("sql")
