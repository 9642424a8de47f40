"""`taxolake compare` for spark-submit: it takes the same arguments."""

from taxolake.cli import main

if __name__ == "__main__":
    main("compare")
