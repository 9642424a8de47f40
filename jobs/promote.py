"""`taxolake promote`, for spark-submit."""

from taxolake.cli import main

main("promote")
