"""`taxolake runs`, for spark-submit."""

from taxolake.cli import main

main("runs")
