"""Runs the cases of an api_*.jsonl file through a Spark Connect session. tests/cases/README.md has the format."""

import base64
import json
import re
from pathlib import Path
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, Row, SparkSession, Window, functions, types

Case = dict[str, Any]


def read_cases(path: Path) -> list[Case]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def collect_as_text(dataframe: DataFrame) -> Case:
    schema = dataframe.schema
    names = [f"c{index}" for index in range(len(schema))]
    rows = dataframe.toDF(*names).select(*(functions.col(name).cast("string") for name in names)).collect()
    return {"schema": schema.simpleString(), "rows": [list(row) for row in rows]}


def create_input_files(case: Case, directory: Path) -> None:
    for key, decode in (("files", str.encode), ("files_base64", base64.b64decode)):
        for name, content in case.get(key, {}).items():
            path = directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(decode(content))


def run_api_case(case: Case, spark: SparkSession, directory: Path) -> Case:
    """Returns the answer in the form of `case["expect"]`. `spark` is a new session, and `directory` is empty."""
    create_input_files(case, directory)
    for statement in ["SET TIME ZONE 'UTC'", *case.get("setup", [])]:
        spark.sql(statement)
    variables = {"spark": spark, "directory": str(directory), "F": functions, "T": types, "Row": Row, "Window": Window}
    try:
        exec(case.get("python") or f"result = spark.sql({case['sql']!r})", variables)
        result = variables["result"]
        answer: Case = collect_as_text(result) if isinstance(result, DataFrame) else {"value": repr(result)}
    except PySparkException as error:
        condition = re.match(r"\s*\[(\w+)", str(error))
        return {"error": condition[1] if condition else type(error).__name__}
    if "rows" in answer and not case.get("ordered"):
        answer["rows"].sort(key=json.dumps)
    return answer
