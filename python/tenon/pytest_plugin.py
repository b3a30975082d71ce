"""Provides the fixture `spark`. pytest loads it once the package is installed."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

import tenon

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@pytest.fixture
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    """A new session for each test, with an empty warehouse in a temporary directory."""
    warehouse_directory = tmp_path_factory.getbasetemp() / f"warehouse-{uuid.uuid4().hex}"
    session = tenon.session({"spark.sql.warehouse.dir": str(warehouse_directory)})
    yield session
    session.stop()
