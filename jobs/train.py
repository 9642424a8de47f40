"""`taxolake train`, for spark-submit."""

from taxolake.cli import main

main("train")
