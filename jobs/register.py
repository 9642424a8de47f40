"""`taxolake register`, for spark-submit."""

from taxolake.cli import main

main("register")
