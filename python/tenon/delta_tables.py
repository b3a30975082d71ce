"""Gives Delta Lake's Connect client the behavior of its classic `DeltaTable`, in the sessions of the private server."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import delta.connect.tables
import delta.tables
from pyspark.errors import PySparkNotImplementedError
from pyspark.sql.types import StructType

from tenon.sessions import is_private_session


def _to_table_name(target: Any) -> Any:
    is_path = isinstance(target, str) and (target.startswith("/") or ":/" in target) and "`" not in target
    return f"delta.`{target}`" if is_path else target


class DeltaTable(delta.connect.tables.DeltaTable, delta.tables.DeltaTable):  # type: ignore[misc]
    @classmethod
    def forPath(cls, sparkSession: Any, path: str, hadoopConf: Mapping[str, str] | None = None) -> DeltaTable:
        if hadoopConf and is_private_session(sparkSession):
            raise PySparkNotImplementedError(
                "`hadoopConf` is not supported. Use spark.conf.set('spark.hadoop.' + key, value)."
            )
        return cls(sparkSession, path=path, hadoopConf=dict(hadoopConf or {}))._check_exists()

    @classmethod
    def forName(cls, sparkSession: Any, tableOrViewName: str) -> DeltaTable:
        return cls(sparkSession, tableOrViewName=tableOrViewName)._check_exists()

    @classmethod
    def isDeltaTable(cls, sparkSession: Any, identifier: str) -> bool:
        return bool(super().isDeltaTable(sparkSession, identifier))

    def vacuum(self, retentionHours: float | None = None) -> Any:
        super().vacuum(retentionHours)
        return self._spark.createDataFrame([], StructType())

    def clone(self, target: str, *args: Any, **kwargs: Any) -> Any:
        return super().clone(_to_table_name(target), *args, **kwargs)

    def cloneAtVersion(self, version: int, target: str, *args: Any, **kwargs: Any) -> Any:
        return super().cloneAtVersion(version, _to_table_name(target), *args, **kwargs)

    def cloneAtTimestamp(self, timestamp: str, target: str, *args: Any, **kwargs: Any) -> Any:
        return super().cloneAtTimestamp(timestamp, _to_table_name(target), *args, **kwargs)

    def _check_exists(self) -> DeltaTable:
        """Programs catch the error of `forPath` and `forName` to decide whether to create the table."""
        if is_private_session(self._spark):
            _ = self.toDF().schema
        return self


def install_delta_table() -> None:
    """Importing `delta.connect` has also registered Delta's exception classes with PySpark."""
    delta.connect.tables.DeltaTable = delta.connect.DeltaTable = DeltaTable
