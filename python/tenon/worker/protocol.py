"""The worker's side of the protocol with the server: messages with a 64-bit length prefix."""

import json
import os
import socket
import sys
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.sql.types import DataType, StructType

from tenon.rdd.accumulators import flush_accumulators
from tenon.worker.arrow_types import cast_to_large_types, create_null_check, make_nullable
from tenon.worker.definition import Definition, Runner
from tenon.worker.environment import install_artifacts, set_crash_reporting, set_task_context
from tenon.worker.errors import format_error, get_error_condition
from tenon.worker.options import parse_options
from tenon.worker.runners import PLANNING_STEPS, create_runner


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.input = connection.makefile("rb")
        self.output = connection.makefile("wb")

    def receive(self) -> bytes:
        size = self.input.read(8)
        if not size:
            raise SystemExit
        return self.input.read(int.from_bytes(size, sys.byteorder))

    def send(self, *messages: bytes | pa.Buffer) -> None:
        for message in messages:
            self.output.write(len(message).to_bytes(8, sys.byteorder))
            self.output.write(message)
        self.output.flush()


def serialize_table(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


@lru_cache(maxsize=256)
def _parse_field_types(schema_json: bytes) -> list[DataType]:
    return [field.dataType for field in StructType.fromJson(json.loads(schema_json))]


class LoadedFunction:
    """A function that the server has sent. It is the CallStream of its runner."""

    def __init__(self, channel: Channel, description: bytes, code: bytes, serialized_schema: bytes) -> None:
        self.channel = channel
        self.description = json.loads(description)
        self.code = code
        self.declared_schema = pa.ipc.open_stream(serialized_schema).schema
        self.options = parse_options(self.description["zone"], self.description["settings"])
        self.input_schema_json = b""

    @cached_property
    def runner(self) -> Runner:
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        if self.description["python"] != version:
            raise RuntimeError(
                f"The function is from Python {self.description['python']}, and the server runs {sys.executable}, "
                f"which is {version}. Set the server's PYSPARK_PYTHON to the client's Python."
            )
        if self.description["artifacts"]:
            install_artifacts(Path(self.description["artifacts"]))
        schemas = self.declared_schema, make_nullable(self.declared_schema)
        definition = Definition(self.code, self.description["parameters"], *schemas, self.options, self)
        return create_runner(self.description["kind"], definition)

    @cached_property
    def check_nulls(self) -> Callable[[pa.Table], None]:
        return create_null_check(self.declared_schema)

    def parse_input(self, message: bytes) -> pa.Table:
        rows = pa.ipc.open_stream(message).read_all()
        return cast_to_large_types(rows) if self.options.uses_large_types else rows

    def serialize_output(self, rows: pa.Table) -> pa.Buffer:
        self.check_nulls(rows)
        return serialize_table(rows)

    def run(self, partition_id: int, input_schema_json: bytes, rows: bytes) -> pa.Buffer:
        self.input_schema_json = input_schema_json
        is_task = self.description["kind"] not in PLANNING_STEPS
        set_task_context(partition_id if is_task else None, self.description["parameters"].get("is_barrier", False))
        return self.serialize_output(self.runner(self.parse_input(rows)))

    def get_input_types(self) -> list[DataType]:
        return _parse_field_types(self.input_schema_json)

    def iterate_input(self, first_rows: pa.Table) -> Iterator[pa.Table]:
        yield first_rows
        while True:
            self.channel.send(b"input")
            if not (message := self.channel.receive()):
                return
            yield self.parse_input(message)

    def send_output(self, rows: pa.Table) -> None:
        self.channel.send(b"output", self.serialize_output(rows))


def serve(connection: socket.socket, host_directory: Path) -> None:
    np.random.seed()  # Otherwise every fork would generate the same random numbers.
    channel = Channel(connection)
    channel.send(str(os.getpid()).encode())
    functions: dict[bytes, LoadedFunction] = {}
    while True:
        if channel.receive() == b"forget":
            functions.clear()
        key, partition_id, input_schema_json = channel.receive(), int(channel.receive()), channel.receive()
        if key not in functions:
            functions[key] = LoadedFunction(channel, channel.receive(), channel.receive(), channel.receive())
        function = functions[key]
        rows = channel.receive()
        set_crash_reporting(function.options.reports_crashes, host_directory)
        try:
            result = function.run(partition_id, input_schema_json, rows)
            flush_accumulators()
        except BaseException as error:
            message = format_error(error, function.options)
            channel.send(b"error", get_error_condition(error).encode(), message.encode(errors="replace"))
            return
        finally:
            sys.stdout.flush()
        channel.send(b"", result)
