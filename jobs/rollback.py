"""`taxolake rollback`, for spark-submit."""

from taxolake.cli import main

main("rollback")
