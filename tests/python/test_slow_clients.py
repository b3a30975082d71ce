"""A client or a UDF that makes no progress must not hold the server's workers, or unbounded memory."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark import errors
from pyspark.sql import functions as F
from pyspark.sql.types import LongType

from conftest import connect, get_peak_resident_bytes, wait_until
from test_server import is_idle

THREAD_COUNT = 2
CLIENT_COUNT = THREAD_COUNT + 2
MIB = 1 << 20
WIDE_ROW_BYTES = 100_000


def start_stalled_client(server):
    """Returns a session, and the iterator of an endless result of which it has read one row."""
    spark = connect(server.url)
    rows = spark.sql("SELECT id, repeat('x', 1000) AS padding FROM range(1000000000000)").toLocalIterator()
    assert next(rows).id == 0
    return spark, rows


def check_parallel_query(server):
    row_count = 500_000
    totals = connect(server.url).sql(f"SELECT id % 3, sum(id) FROM range({row_count}) GROUP BY 1 ORDER BY 1")
    assert [tuple(row) for row in totals.collect()] == [(key, sum(range(key, row_count, 3))) for key in range(3)]


def test_a_query_completes_while_more_clients_than_threads_stop_reading(serve):
    server = serve("--threads", str(THREAD_COUNT))
    clients = [start_stalled_client(server) for _ in range(CLIENT_COUNT)]
    wait_until(lambda: is_idle(server), timeout_seconds=120)
    check_parallel_query(server)
    for _, rows in clients:
        assert [next(rows).id for _ in range(20_000)] == list(range(1, 20_001))
        rows.close()


def test_a_stalled_client_can_be_interrupted(serve):
    server = serve("--threads", str(THREAD_COUNT))
    spark, rows = start_stalled_client(server)
    wait_until(lambda: is_idle(server), timeout_seconds=120)
    assert len(spark.interruptAll()) == 1
    with pytest.raises(errors.PySparkException, match="OPERATION_CANCELED"):
        for _ in rows:
            pass
    assert spark.range(3).count() == 3


def test_a_query_completes_while_more_udfs_than_threads_wait(serve, tmp_path):
    server = serve("--threads", str(THREAD_COUNT))

    @F.udf(LongType())
    def wait_for_release(client_index):
        (tmp_path / f"started{client_index}").touch()
        while not (tmp_path / "release").exists():
            time.sleep(0.05)
        return client_index

    def run_client(client_index):
        return connect(server.url).range(client_index, client_index + 1).select(wait_for_release("id")).first()[0]

    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        results = pool.map(run_client, range(CLIENT_COUNT))
        try:
            wait_until(lambda: len(list(tmp_path.glob("started*"))) == CLIENT_COUNT, timeout_seconds=120)
            check_parallel_query(server)
        finally:
            (tmp_path / "release").touch()
        assert list(results) == list(range(CLIENT_COUNT))


@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda rows: rows, id="result"),
        pytest.param(lambda rows: rows.select(F.udf(lambda text: text)("text").alias("text")), id="scalar_udf"),
        pytest.param(lambda rows: rows.mapInArrow(lambda batches: batches, "text string"), id="map_in_arrow"),
    ],
)
def test_wide_rows_stay_within_the_memory_limit(serve, tmp_path, transform):
    limit_bytes = 128 * MIB
    row_count = 4 * limit_bytes // WIDE_ROW_BYTES
    with open(tmp_path / "wide.txt", "w") as file:
        file.writelines(f"{index:0{WIDE_ROW_BYTES}}\n" for index in range(row_count))
    server = serve("--threads", "16", "--memory-limit", f"{limit_bytes // MIB}m")
    rows = connect(server.url).read.text(str(tmp_path / "wide.txt")).toDF("text")
    assert [int(row.text[-9:]) for row in transform(rows).toLocalIterator()] == list(range(row_count))
    assert get_peak_resident_bytes(server) <= 1.25 * limit_bytes + 64 * MIB
