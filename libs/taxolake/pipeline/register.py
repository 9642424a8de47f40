"""`register`: the warehouse's tables by name, in the user's metastore."""

import re

from taxolake.errors import TaxolakeError
from taxolake.lake.run_log import Result, job
from taxolake.lake.session import start_spark
from taxolake.lake.tables import ALL_TABLES
from taxolake.lake.warehouse import Warehouse


@job("register")
def register(lake: Warehouse, database: str = "taxolake") -> Result:
    """Make every table an external table of `database`, in the Hive metastore that Spark is set up for.

    It copies no data and drops nothing: a table of the same name that lies elsewhere is an error.
    """
    if not re.fullmatch(r"\w{1,128}", database, re.ASCII):
        raise TaxolakeError(f"A database's name has only letters, digits and underscores, unlike {database!r}.")
    if start_spark(lake.settings.spark, metastore=True).conf.get("spark.sql.catalogImplementation") != "hive":
        raise TaxolakeError(
            "This Spark session has no metastore, and would forget the tables. "
            "Run `taxolake register`, or set spark.sql.catalogImplementation to hive."
        )
    spark, logs = lake.private_session(), {table.name: lake.slice(table).log for table in ALL_TABLES}
    with lake.step("Registering the tables"):
        spark.sql(f"CREATE DATABASE IF NOT EXISTS `{database}`")
        listed = spark.sql(f"SHOW TABLES IN `{database}`").collect()
        present = sorted({row.tableName for row in listed if not row.isTemporary} & set(logs))
        for name in present:
            if _location(lake, database, name) != logs[name].folder.uri:
                raise TaxolakeError(
                    f"{database}.{name} exists and is not this warehouse's. Drop it, or give another --database."
                )
        for name in (name for name in logs if name not in present):
            logs[name].create()  # so that a table which no job has written yet is there, and empty
            spark.catalog.createTable(f"`{database}`.`{name}`", logs[name].folder.uri, "delta")
    return {"database": database, "tables": list(logs), "added": len(logs) - len(present)}


def _location(lake: Warehouse, database: str, name: str) -> str | None:
    """From the metastore alone: DESCRIBE would read the table's log, which takes far longer."""
    catalog = lake.spark._jsparkSession.sharedState().externalCatalog()
    stored = catalog.getTable(database.lower(), name).storage().locationUri()
    if stored.isEmpty():
        return None
    uri = stored.get()
    return f"{uri.getScheme()}://{uri.getAuthority() or ''}{uri.getPath()}"
