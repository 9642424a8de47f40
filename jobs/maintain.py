"""`taxolake maintain`, for spark-submit."""

from taxolake.cli import main

main("maintain")
