"""Starts Tenon, Sail or Spark behind PySpark."""

import os
import sys
from typing import Any


def start_session(engine: str, thread_count: int, settings: dict[str, str] | None = None) -> Any:
    """Imports only what the engine needs, since import time is measured too. Sail takes no `settings`."""
    if engine.startswith("tenon"):
        import tenon

        return tenon.session({"spark.tenon.threads": thread_count, **(settings or {})})
    if engine == "sail":
        # Sail refuses PySpark 4.3, so `make peers` installs an earlier client for it. PySpark must not be imported yet.
        sys.path.insert(0, os.path.join(sys.prefix, "sail-client"))
        from pysail.spark import SparkConnectServer

        server = SparkConnectServer()
        server.start()
    from pyspark.sql import SparkSession

    # After another engine has started, getOrCreate would return that engine's Connect session.
    if engine == "spark":
        os.environ.pop("SPARK_CONNECT_MODE_ENABLED", None)
        builder = SparkSession.builder.master(f"local[{thread_count}]").config("spark.driver.memory", "12g")
        builder.config("spark.driver.host", "127.0.0.1").config("spark.ui.enabled", "false")
        builder.config("spark.ui.showConsoleProgress", "false").config("spark.sql.shuffle.partitions", 4 * thread_count)
        builder.config(map=settings or {})
        return builder.config("spark.sql.execution.arrow.pyspark.enabled", "true").getOrCreate()
    spark = SparkSession.builder.remote(f"sc://localhost:{server.listening_address[1]}").create()
    spark.server = server  # The server stops when it is garbage-collected.
    return spark
