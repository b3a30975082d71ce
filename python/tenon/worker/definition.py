"""What a runner gets from the server."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa
from pyspark.sql.types import DataType

from tenon.worker.options import WorkerOptions

Runner = Callable[[pa.Table], pa.Table]
"""Takes the first input of a call, and returns its last output."""


class CallStream(Protocol):
    """The current call of a runner."""

    def get_input_types(self) -> list[DataType]: ...

    def iterate_input(self, first_rows: pa.Table) -> Iterator[pa.Table]:
        """Yields `first_rows`, and then the rest of the partition."""

    def send_output(self, rows: pa.Table) -> None: ...


@dataclass(frozen=True)
class Definition:
    code: bytes
    parameters: dict[str, Any]
    declared_schema: pa.Schema
    output_schema: pa.Schema
    """`declared_schema` with nullable fields."""
    options: WorkerOptions
    stream: CallStream

    def load_code(self) -> Any:
        return pickle.loads(self.code)

    def create_output(self, columns: list[Any]) -> pa.Table:
        return pa.Table.from_arrays(columns, schema=self.output_schema)

    def create_output_row(self, *values: Any) -> pa.Table:
        fields = zip(values, self.output_schema, strict=True)
        return self.create_output([pa.array([value], field.type) for value, field in fields])
