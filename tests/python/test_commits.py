"""Concurrent, killed and unusual writes to a local disk."""

import os
import shutil
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from commit_support import (
    JOURNAL,
    check_concurrent_writes,
    count_values,
    read_ids,
    send_signal_during_write,
    start_server,
    write_partitions,
)
from conftest import TENON, connect, wait_until

PARTITION_COUNT = 1500


@pytest.mark.parametrize("mode", ["append", "error", "ignore", "overwrite"])
def test_concurrent_writers_in_two_processes(spark, serve, tmp_path, mode):
    sessions = [spark, connect(serve().url)]
    for attempt in range(5):
        check_concurrent_writes(sessions, str(tmp_path / str(attempt)), mode)
    assert list(tmp_path.rglob(".tenon-*")) == []


@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_signal_during_a_commit(spark, tmp_path, mode, signal_number):
    table = tmp_path / "table"
    write_partitions(spark, table, 1, "error", PARTITION_COUNT)
    old = {1: PARTITION_COUNT}
    new = {2: PARTITION_COUNT} | (old if mode == "append" else {})
    with start_server() as server:
        send_signal_during_write(
            server,
            signal_number,
            lambda: not (table / "_SUCCESS").exists(),
            lambda: write_partitions(server.session, table, 2, mode, PARTITION_COUNT),
        )
    if signal_number == signal.SIGKILL and (table / JOURNAL).exists():
        for path in (table, table / "k=1"):
            with pytest.raises(Exception, match="INCOMPLETE_COMMIT"):
                count_values(spark, path)
        spark.range(1).write.mode("ignore").json(str(table))
        assert list(tmp_path.rglob(".tenon-*")) == []
    assert count_values(spark, table) in ([new] if signal_number == signal.SIGTERM else [old, new])
    assert (table / "_SUCCESS").exists() and not (table / JOURNAL).exists()


def test_a_reader_sees_only_committed_versions(spark, tmp_path):
    write_partitions(spark, tmp_path / "table", 0, "error", 100)
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(
            lambda: [write_partitions(spark, tmp_path / "table", i, "append", 100) for i in range(1, 6)]
        )
        while not writer.done():
            assert set(count_values(spark, tmp_path / "table").values()) == {100}
        writer.result()


def test_staging_is_private_and_is_removed_only_after_its_writer_dies(tmp_path):
    def write_other_file():
        subprocess.run([TENON, "sql", "SELECT 1", "-o", tmp_path / "other.csv"], check=True)

    destination = tmp_path / "out.csv"
    destination.touch(0o600)
    with subprocess.Popen([TENON, "sql", "SELECT * FROM range(1000000000000)", "-o", destination]) as process:
        try:
            wait_until(lambda: any(tmp_path.glob(".tenon-*.tmp")))
            process.send_signal(signal.SIGSTOP)
            write_other_file()
            assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob(".tenon-*")] == [0o600, 0o600]
        finally:
            process.kill()
    write_other_file()
    assert sorted(os.listdir(tmp_path)) == ["other.csv", "out.csv"]


def test_overwrite_preserves_mode_and_owner(spark, tmp_path):
    owner = (12345, 23456) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    file, directory = tmp_path / "out.csv", tmp_path / "table"
    file.touch()
    spark.range(1).write.parquet(str(directory))
    for path, mode in ((file, 0o640), (directory, 0o2750)):
        os.chown(path, *owner)
        path.chmod(mode)
    subprocess.run([TENON, "sql", "SELECT 1", "-o", file], check=True)
    spark.range(2).write.mode("overwrite").parquet(str(directory))
    for path, mode in ((file, 0o640), (directory, 0o2750)):
        status = path.stat()
        assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (mode, *owner)
    assert {path.stat().st_gid for path in directory.iterdir()} == {owner[1]}


def test_symbolic_links_are_written_through(spark, tmp_path):
    (tmp_path / "link").symlink_to("table")
    (tmp_path / "link.csv").symlink_to("file.csv")
    for row_count in (1, 2):
        spark.range(row_count).write.mode("overwrite").parquet(str(tmp_path / "link"))
        subprocess.run([TENON, "sql", f"SELECT {row_count} AS n", "-o", tmp_path / "link.csv"], check=True)
        assert read_ids(spark, tmp_path / "table") == list(range(row_count))
        assert (tmp_path / "file.csv").read_text() == f"n\n{row_count}\n"
    assert (tmp_path / "link").is_symlink() and (tmp_path / "link.csv").is_symlink()


def test_mount_points(tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "true"]).returncode != 0:
        pytest.skip("a private mount namespace is not permitted")
    for name in ("volume", "table"):
        (tmp_path / name).mkdir()
    for name in ("volume.csv", "out.csv"):
        (tmp_path / name).write_text("earlier content that is longer\n")
    script = """mount --bind volume table && mount --bind volume.csv out.csv &&
        "$0" sql "SELECT 1 AS n" -o out.csv && exec "$0" serve --port=0 --page-port=-1"""
    command = ["unshare", "-Urm", "sh", "-c", script, TENON]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            session = connect(server.stdout.readline().strip())
            table = str(tmp_path / "table")
            session.range(5).selectExpr("id", "id AS k").write.mode("overwrite").partitionBy("k").parquet(table)
            session.range(2).write.mode("overwrite").parquet(table)
            session.range(2, 3).write.mode("append").parquet(table)
            assert read_ids(session, tmp_path / "volume") == [0, 1, 2]
        finally:
            server.kill()
    assert len(os.listdir(tmp_path / "volume")) == 3
    assert (tmp_path / "volume.csv").read_text() == "n\n1\n"


@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize("log", ["_delta_log/00000000000000000000.json", "metadata/v1.metadata.json"])
def test_table_formats_are_not_written_as_plain_files(spark, tmp_path, mode, log):
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    for path in (tmp_path, tmp_path / "k=1"):
        with pytest.raises(Exception, match="TABLE_FORMAT"):
            spark.range(1).write.mode(mode).parquet(str(path))
    result = subprocess.run([TENON, "sql", "SELECT 1", "-o", tmp_path / "part.parquet"], capture_output=True, text=True)
    assert "TABLE_FORMAT" in result.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / log]
