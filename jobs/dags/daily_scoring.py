"""Airflow DAG: add the day's products, categorise the new and changed ones, and list those that need a person."""

from taxolake_tasks import job, setting, taxolake_dag

SETTINGS = ["products", "new_products", "id_column", "model", "precision", "review_file"]

with taxolake_dag("daily_scoring", "Categorise the day's products.", SETTINGS, schedule="0 2 * * *") as dag:
    products, files, model = map(setting, ("products", "new_products", "model"))

    (
        job("append", "ingest", "catalog", files, "--append", name=products, id_column=setting("id_column"))
        >> job("predict", "predict", products, model=model, precision=setting("precision"))
        >> job("review", "review", products, model=model, output=setting("review_file"))
    )
