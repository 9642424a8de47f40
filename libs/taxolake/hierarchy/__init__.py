"""Trees and DAGs of categories, and scores over them. No Spark inside."""
