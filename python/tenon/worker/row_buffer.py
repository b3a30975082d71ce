"""Collects the rows that a table function or a data source yields, and sends them in batches of a bounded size."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from tenon.worker.definition import Definition

ColumnBuilder = Callable[[list[Any], list[int]], Sequence[pa.Array]]
"""Takes rows, and for each the index of its input row."""

_INITIAL_ROW_LIMIT = 128
_MAX_ROW_LIMIT = 8192
_TARGET_BATCH_BYTES = 4 << 20


def transpose_rows(rows: list[Any], column_count: int) -> list[list[Any]]:
    return [[row[index] for row in rows] for index in range(column_count)]


def send_columns(definition: Definition, columns: Sequence[Any], row_count: int, input_index: int = 0) -> None:
    """Sends rows that all belong to the input row `input_index`."""
    indices = pa.repeat(pa.scalar(input_index, pa.int32()), row_count)
    definition.stream.send_output(definition.create_output([*columns, indices]))


class RowBuffer:
    """The caller appends to `rows` and `input_indices`, and flushes when they have about `row_limit` elements."""

    def __init__(self, definition: Definition, build_columns: ColumnBuilder) -> None:
        self.definition = definition
        self.build_columns = build_columns
        self.rows: list[Any] = []
        self.input_indices: list[int] = []
        self.row_limit = _INITIAL_ROW_LIMIT

    def truncate(self, row_count: int) -> None:
        del self.rows[row_count:], self.input_indices[row_count:]

    def flush(self) -> None:
        if not self.rows:
            return
        columns = self.build_columns(self.rows, self.input_indices)
        output = self.definition.create_output([*columns, pa.array(self.input_indices, pa.int32())])
        self.row_limit = max(1, min(output.num_rows * _TARGET_BATCH_BYTES // output.nbytes, _MAX_ROW_LIMIT))
        self.truncate(0)
        self.definition.stream.send_output(output)
