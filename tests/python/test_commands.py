"""Runs the steps of command_steps.jsonl in one session, and compares each outcome with Spark 4.3's.

A step is a SQL statement or a Python expression. To record the outcomes again: python test_commands.py SPARK_URL
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import errors

from conftest import connect

STEPS_PATH = Path(__file__).with_name("command_steps.jsonl")


def read_steps():
    return [json.loads(line) for line in STEPS_PATH.read_text().splitlines()]


def run_step(spark, step, directory):
    try:
        if "python" in step:
            return repr(eval(step["python"].replace("{dir}", str(directory)), {"spark": spark, "shutil": shutil}))
        result = spark.sql(step["sql"].replace("{dir}", str(directory)))
        columns = [
            f"{field.name} {field.dataType.simpleString()}{'' if field.nullable else ' not null'}"
            for field in result.schema
        ]
        return {"columns": columns, "rows": [list(row) for row in result.collect()]}
    except errors.PySparkException as error:
        return {"exception": type(error).__name__, "condition": error.getCondition()}


def run_steps(spark, directory):
    for name in ("t", "p/k=1", "p/k=2"):
        (directory / name).mkdir(parents=True)
        pq.write_table(pa.table({"id": [1, 2]}), directory / name / "a.parquet")
    return [step | {"expected": run_step(spark, step, directory)} for step in read_steps()]


def test_commands_have_sparks_results_and_errors(serve, tmp_path):
    for actual, expected in zip(run_steps(connect(serve().url), tmp_path), read_steps(), strict=True):
        assert actual == expected


def test_a_table_recovers_from_a_failed_refresh(spark, tmp_path):
    spark.range(2).write.parquet(str(tmp_path / "k=1"))
    spark.read.parquet(str(tmp_path)).createTempView("parts")
    shutil.copytree(tmp_path / "k=1", tmp_path / "other=2")
    spark.catalog.refreshTable("parts")
    (tmp_path / "other=2").rename(tmp_path / "k=2")
    assert spark.table("parts").count() == 4


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        steps = run_steps(connect(sys.argv[1]), Path(temporary_directory))
    STEPS_PATH.write_text("".join(json.dumps(step) + "\n" for step in steps))
