"""Fills in the missing answers in files of cases from a real Spark Connect server. See tests/cases/README.md."""

import argparse
import json
import logging
import tempfile
from itertools import groupby
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from api_cases import Case, collect_as_text, read_cases, run_api_case


def run_query(spark: SparkSession, sql: str) -> Case:
    try:
        return collect_as_text(spark.sql(sql))
    except PySparkException as error:
        return {"error": (error.getCondition() or type(error).__name__).split(".")[0]}


def create_session(url: str) -> SparkSession:
    spark = SparkSession.builder.remote(url).create()
    spark.client.disable_reattachable_execute()
    return spark


def record_queries(cases: list[Case], url: str) -> None:
    for setup, group in groupby(cases, key=lambda case: case.get("setup", [])):
        spark = create_session(url)
        for statement in ["SET TIME ZONE 'UTC'", *setup]:
            spark.sql(statement).collect()
        for case in group:
            case["expect"] = run_query(spark, case["sql"])
        spark.stop()


def record_programs(cases: list[Case], url: str) -> None:
    for case in cases:
        spark = create_session(url)
        with tempfile.TemporaryDirectory() as directory:
            case["expect"] = run_api_case(case, spark, Path(directory))
        spark.stop()


def record_rdd_programs(cases: list[Case], master: str) -> None:
    """Uses classic PySpark, since Spark Connect has no RDDs."""
    spark = SparkSession.builder.master(master).config("spark.ui.enabled", False).getOrCreate()
    for case in cases:
        with tempfile.TemporaryDirectory() as directory:
            case["expect"] = run_api_case(case, spark, Path(directory))


def record_file(path: Path, url: str) -> None:
    cases = read_cases(path)
    record_cases = {"api_": record_programs, "rdd_": record_rdd_programs}.get(path.name[:4], record_queries)
    try:
        record_cases([case for case in cases if "expect" not in case], url)
    finally:
        path.write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--remote", required=True, help="for example sc://127.0.0.1:15002, or local[2] for RDD cases")
    args = parser.parse_args()
    logging.disable(logging.ERROR)  # PySpark logs each expected error with its stack.
    for path in args.files:
        record_file(path, args.remote)


if __name__ == "__main__":
    main()
