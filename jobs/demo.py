"""`taxolake demo`, for spark-submit."""

from taxolake.cli import main

main("demo")
