"""Runs the steps of a case in tests/cases/api_delta_writes.jsonl on one Delta table, and collects their outcomes."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

UUID_PATTERN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class DeltaSteps:
    def __init__(self, spark: SparkSession, directory: str | Path) -> None:
        self.spark = spark
        self.path = f"{directory}/table"
        self.name = f"delta.`{self.path}`"
        self.outcomes: list[Any] = []

    def run(self, action: Callable[[], Any]) -> None:
        """Adds the result of `action`, or the condition of its error."""
        try:
            self.outcomes.append(action())
        except PySparkException as error:
            self.outcomes.append((error.getCondition() or "error").split(".")[0])

    def sql(self, *statements: str) -> None:
        """`$t` is the table."""
        for statement in statements:
            self.run(lambda: self.spark.sql(statement.replace("$t", self.name)) and None)  # noqa: B023

    def save(self, query: str, mode: str, *partition_by: str, **options: str) -> None:
        writer = self.spark.sql(query).coalesce(1).write.format("delta").mode(mode).options(**options)
        self.run(lambda: (writer.partitionBy(*partition_by) if partition_by else writer).save(self.path))

    def add_rows(self, **options: str) -> None:
        rows = self.spark.read.format("delta").options(**options).load(self.path).drop("_commit_timestamp")
        self.run(lambda: sorted(map(repr, map(tuple, rows.collect()))))

    def read_actions(self, kind: str) -> list[Any]:
        """Returns the actions of one kind in all commits, with `UUID` for each UUID."""
        commits = sorted(Path(self.path, "_delta_log").glob("*.json"))
        lines = [line for commit in commits for line in UUID_PATTERN.sub("UUID", commit.read_text()).splitlines()]
        return [action[kind] for action in map(json.loads, lines) if kind in action]

    def add_json(self, value: Any) -> None:
        self.outcomes.append(json.dumps(value, sort_keys=True, ensure_ascii=False))

    def add_protocols(self) -> None:
        for protocol in self.read_actions("protocol"):
            self.add_json({key: sorted(value) if isinstance(value, list) else value for key, value in protocol.items()})

    def add_metadata(self) -> None:
        metadata = self.read_actions("metaData")[-1]
        self.add_json(json.loads(metadata["schemaString"])["fields"])
        self.add_json([metadata.get("description"), metadata["partitionColumns"], metadata["configuration"]])

    def add_history(self, *keys: str) -> None:
        for commit in self.read_actions("commitInfo"):
            details = commit | commit["operationParameters"] | commit.get("operationMetrics", {})
            self.add_json([details.get(key) for key in ("operation", *keys)])
