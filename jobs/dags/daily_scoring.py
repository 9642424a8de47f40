"""Airflow DAG: add the day's products, categorise the new and changed ones, and list those that need a person."""

from taxolake_tasks import RUN_TIME, job, setting, taxolake_dag

SETTINGS = ["products", "new_products", "id_column", "text_column", "model", "precision", "review_file"]

# Each day has its own file, so the days of a pause are caught up.
with taxolake_dag(
    "daily_scoring", "Categorise the day's products.", SETTINGS, schedule="0 2 * * *", catchup=True
) as dag:
    products, files, model = map(setting, ("products", "new_products", "model"))
    columns = {name: setting(name) for name in ("id_column", "text_column")}

    (
        job("append", "ingest", "catalog", files, "--append", name=products, as_of=RUN_TIME, **columns)
        >> job("predict", "predict", products, model=model, precision=setting("precision"))
        >> job("review", "review", products, model=model, output=setting("review_file"))
    )
