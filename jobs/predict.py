"""`taxolake predict`, for spark-submit."""

from taxolake.cli import main

main("predict")
