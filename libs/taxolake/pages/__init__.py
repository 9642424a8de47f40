"""The HTML report: one page with no script and no outside file. No Spark inside."""
