"""Airflow DAG: train with the week's corrections, promote the version unless it is worse, and tidy the tables."""

from taxolake_tasks import job, setting, taxolake_dag

SETTINGS = ["dataset", "model", "method", "promotion_data"]

with taxolake_dag("weekly_retraining", "Retrain, and promote unless worse.", SETTINGS, schedule="0 4 * * 0") as dag:
    model = setting("model")

    (
        job("train", "train", setting("dataset"), model=model, method=setting("method"))
        >> job("promote", "promote", model, "latest", "--if-better", data=setting("promotion_data"))
        >> job("maintain", "maintain")
    )
