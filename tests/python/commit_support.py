"""Helpers for the tests of commits on a local disk and in S3."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from pyspark.sql.connect.session import SparkSession

from conftest import TENON, connect

WRITER_COUNT = 8
JOURNAL = "_TENON_INCOMPLETE"


def write_concurrently(sessions, path, mode):
    """Returns the error message of each writer, or None. Writer i writes the row i."""

    def write(index):
        try:
            sessions[index % len(sessions)].range(index, index + 1).write.mode(mode).parquet(path)
        except Exception as error:
            return str(error)

    with ThreadPoolExecutor(WRITER_COUNT) as pool:
        return list(pool.map(write, range(WRITER_COUNT)))


def read_ids(session, path):
    return sorted(row.id for row in session.read.parquet(str(path)).collect())


def check_concurrent_writes(sessions, path, mode):
    errors = write_concurrently(sessions, path, mode)
    ids = read_ids(sessions[0], path)
    if mode == "error":
        assert [index for index, error in enumerate(errors) if error is None] == ids, errors
        assert all(error is None or "PATH_ALREADY_EXISTS" in error for error in errors)
    else:
        assert errors == [None] * WRITER_COUNT
    assert len(ids) == (WRITER_COUNT if mode == "append" else 1) == len(set(ids)), ids


def write_partitions(session, path, value, mode, partition_count):
    rows = session.range(partition_count).selectExpr(f"{value} AS value", "id AS k")
    rows.write.mode(mode).option("partitionOverwriteMode", "dynamic").partitionBy("k").json(str(path))


def count_values(session, path):
    return dict(session.read.schema("value INT").json(str(path)).groupBy("value").count().collect())


@contextmanager
def start_server():
    """Yields a server that the test may kill, with a session in its attribute `session`."""
    active_session = SparkSession.getActiveSession()
    with subprocess.Popen([TENON, "serve", "--port=0", "--page-port=-1"], stdout=subprocess.PIPE, text=True) as server:
        try:
            server.session = connect(server.stdout.readline().strip())
            yield server
        finally:
            server.kill()
            # PySpark asks the active session for settings.
            SparkSession._active_session.session = active_session


def send_signal_during_write(server, signal_number, is_ready, write):
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(write)
        while not is_ready():
            if result.done():
                result.result()
                pytest.skip("the commit ended before the test could observe it")
        server.send_signal(signal_number)
        server.wait()
