"""Times queries in a child process, so that an engine's crash, timeout or excess memory use fails only one query."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import psutil

from query import Query
from query_runners import PreparedRunner, Runner
from results import NormalizedRows, normalize_rows
from timing import measure_best_time

POLL_SECONDS = 0.25
QueryLoader = Callable[[], list[Query]]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    rows: NormalizedRows


@dataclass(frozen=True)
class Failure:
    reason: str
    """A word or two, for a table cell."""
    message: str = ""


@dataclass(frozen=True)
class EngineOptions:
    """The functions must be picklable."""

    create_runner: Callable[[], Runner]
    load_queries: QueryLoader
    repeat_count: int
    measures_cpu_time: bool
    timeout_seconds: float
    memory_limit_bytes: int


def list_process_tree(process_id: int | None = None) -> list[psutil.Process]:
    root = psutil.Process(process_id)
    return [root, *root.children(recursive=True)]


def create_cpu_clock() -> Callable[[], float]:
    """Returns a clock of the CPU seconds of this process, its present descendants, and children that have exited."""
    # This is Linux's result of clock_getcpuclockid, which Python lacks. psutil's times are in units of 10 ms.
    clock_ids = [~process.pid << 3 | 2 for process in list_process_tree()]

    def read_clock() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return sum(map(time.clock_gettime, clock_ids)) + usage.ru_utime + usage.ru_stime

    return read_clock


def serve_queries(options: EngineOptions, connection: Connection) -> None:
    """Sends None when the engine has started, and then a Measurement or a Failure for each query name."""
    queries = {query.name: query for query in options.load_queries()}
    run_query = options.create_runner()
    clock = create_cpu_clock() if options.measures_cpu_time else time.perf_counter
    connection.send(None)
    while True:
        query = queries[connection.recv()]
        prepare = partial(run_query.prepare_query, query) if isinstance(run_query, PreparedRunner) else tuple
        try:
            seconds, rows = measure_best_time(options.repeat_count, partial(run_query, query), prepare, clock)
            connection.send(Measurement(seconds, normalize_rows(rows)))
        except Exception as error:
            connection.send(Failure("error", f"{type(error).__name__}: {error}"))


class EngineProcess:
    """The process starts with the first query, and again with the first query after a failure."""

    def __init__(self, options: EngineOptions) -> None:
        self.options = options
        self.child: tuple[BaseProcess, Connection] | None = None

    def measure_query(self, name: str) -> Measurement | Failure:
        is_starting = self.child is None
        process, connection = self.child = self.child or self.start_process()
        try:
            if is_starting:
                connection.recv()
            connection.send(name)
            outcome = self.wait_for_outcome(process, connection)
        except EOFError, ConnectionError:
            outcome = Failure("crash")
        if isinstance(outcome, Failure):
            self.kill_process()
        return outcome

    def start_process(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        connection, child_connection = context.Pipe()
        process = context.Process(target=serve_queries, args=(self.options, child_connection))
        process.start()
        child_connection.close()
        return process, connection

    def wait_for_outcome(self, process: BaseProcess, connection: Connection) -> Measurement | Failure:
        deadline = time.monotonic() + self.options.timeout_seconds
        while not connection.poll(POLL_SECONDS):
            if time.monotonic() > deadline:
                return Failure("timeout")
            with suppress(psutil.NoSuchProcess):
                resident_bytes = sum(member.memory_info().rss for member in list_process_tree(process.pid))
                if resident_bytes > self.options.memory_limit_bytes:
                    return Failure("out of memory")
        outcome: Measurement | Failure = connection.recv()
        return outcome

    def kill_process(self) -> None:
        if self.child:
            process, connection = self.child
            with suppress(psutil.NoSuchProcess):
                for member in list_process_tree(process.pid):
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
            process.join()
            connection.close()
            self.child = None
