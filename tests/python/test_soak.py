"""Many clients at once, with successful, failing and cancelled queries. TENON_SOAK_SECONDS sets the duration."""

import os
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conftest import connect

DURATION_SECONDS = int(os.environ.get("TENON_SOAK_SECONDS", "10"))
CLIENT_COUNT = 32


def run_join(spark, generator):
    row_count = generator.choice([10, 1000, 300_000])
    left = spark.range(row_count).selectExpr("id", "concat('some longer text ', id) AS s")
    assert left.join(left.selectExpr("s", "id AS other"), "s").filter("id = other").count() == row_count


def run_cached_query(spark, _):
    spark.sql("CACHE TABLE cached AS SELECT id * 2 AS n FROM range(100000)")
    assert spark.table("cached").count() == 100000
    spark.sql("DROP VIEW cached")


def run_failing_query(spark, generator):
    with pytest.raises(Exception, match="SQLSTATE"):
        spark.sql(
            generator.choice(["SELEC", "SELECT nothing", "SELECT sum(1 / (id - 90000)) FROM range(100000)"])
        ).collect()


def run_cancelled_query(spark, _):
    done = threading.Event()

    def interrupt():
        while not done.wait(0.1):
            spark.interruptAll()

    interrupter = threading.Thread(target=interrupt)
    interrupter.start()
    try:
        with pytest.raises(Exception, match="OPERATION_CANCELED"):
            spark.sql("SELECT * FROM range(1000000000000) ORDER BY hash(id)").collect()
    finally:
        done.set()
        interrupter.join()


@pytest.mark.timeout(DURATION_SECONDS + 300)
def test_memory_stays_flat_under_many_clients(serve):
    server = serve("--memory-limit", "256m")
    deadline = time.monotonic() + DURATION_SECONDS

    def run_client(seed):
        spark, generator, query_count = connect(server.url), random.Random(seed), 0
        while time.monotonic() < deadline:
            generator.choice([run_join, run_join, run_join, run_cached_query, run_failing_query, run_cancelled_query])(
                spark, generator
            )
            query_count += 1
        return query_count

    samples = []
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        counts = pool.map(run_client, range(CLIENT_COUNT))
        while time.monotonic() < deadline:
            samples.append(int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) // 256)
            time.sleep(0.2)
        query_count = sum(counts)
    half = len(samples) // 2
    early_peak, late_median = max(samples[:half]), statistics.median(samples[half:])
    print(
        f"{query_count} queries; resident MiB: early peak {early_peak}, late median {late_median}, peak {max(samples)}"
    )
    assert query_count > CLIENT_COUNT and late_median < early_peak + 150 and max(samples) < 256 + 20 * CLIENT_COUNT
