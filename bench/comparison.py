"""Times a suite of queries on Tenon and its peers, compares their results, and prints a table."""

import argparse
import os
import statistics
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engine_process import EngineOptions, EngineProcess, Failure, Measurement, QueryLoader
from options import PEERS, create_argument_parser, format_peer_versions, get_thread_limit_variables
from query import Query
from query_runners import TENON_PYSPARK, Runner, create_runner
from results import are_results_equal

FASTEST_PEER = "fastest peer"
# Polars and Sail may round decimals differently from Spark, and they lack some of its SQL.
INEXACT_PEERS = {"polars in-memory", "polars streaming", "sail"}
MAXIMUM_MESSAGE_LENGTH = 300


@dataclass(frozen=True)
class Suite:
    title: str
    tables: list[Path]
    load_queries: QueryLoader
    tenon_engines: list[str]
    create_runner: Callable[[str], Runner] | None = None
    """Takes the name of an engine. By default, the runner has a view of each of `tables`."""


@dataclass(frozen=True)
class TableRow:
    name: str
    seconds: dict[str, float]
    """For each engine that completed the query, and for FASTEST_PEER."""
    notes: dict[str, str]
    """For each engine that failed, or whose result is not Tenon's."""

    def get_speedup(self, engine: str) -> float | None:
        is_measured = engine in self.seconds and FASTEST_PEER in self.seconds
        return self.seconds[FASTEST_PEER] / self.seconds[engine] if is_measured else None

    def format_time(self, engine: str) -> str:
        time = f"{self.seconds[engine] * 1000:.0f}" if engine in self.seconds else ""
        return f"{time} ({self.notes[engine]})".lstrip() if engine in self.notes else time


def create_comparison_parser(
    description: str | None, default_scale: str, peers: list[str], peer_choices: list[str] = PEERS
) -> argparse.ArgumentParser:
    parser = create_argument_parser(description, repeat_count=2)
    parser.add_argument("--scale", default=default_scale, help="of the data")
    parser.add_argument("--only", nargs="*", help="names of queries")
    parser.add_argument("--peers", nargs="+", choices=peer_choices, default=peers, help="the engines to compare with")
    parser.add_argument("--cpu-time", action="store_true", help="measure CPU time, which other load disturbs less")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for all runs of a query on one engine")
    parser.add_argument("--memory-limit", type=float, default=12, help="GiB of resident memory for one engine")
    return parser


def create_engine_process(engine: str, suite: Suite, args: argparse.Namespace) -> EngineProcess:
    default_factory = partial(create_runner, engine, suite.tables, args.binaries, args.threads)
    options = EngineOptions(
        create_runner=partial(suite.create_runner, engine) if suite.create_runner else default_factory,
        load_queries=suite.load_queries,
        repeat_count=1 if engine.startswith("spark") else args.repeats,
        measures_cpu_time=args.cpu_time,
        timeout_seconds=args.timeout,
        memory_limit_bytes=int(args.memory_limit * 2**30),
    )
    return EngineProcess(options)


def measure_query(query: Query, processes: dict[str, EngineProcess], peers: list[str]) -> TableRow:
    outcomes = {engine: process.measure_query(query.name) for engine, process in processes.items()}
    expected = outcomes[TENON_PYSPARK]
    row = TableRow(query.name, {}, {})
    for engine, outcome in outcomes.items():
        if isinstance(outcome, Failure):
            row.notes[engine] = outcome.reason
            if outcome.message:
                print(f"{query.name} on {engine}: {outcome.message[:MAXIMUM_MESSAGE_LENGTH]}", file=sys.stderr)
            continue
        row.seconds[engine] = outcome.seconds
        if isinstance(expected, Measurement) and not are_results_equal(
            expected.rows, outcome.rows, query.relative_tolerance
        ):
            row.notes[engine] = "differs"
    if peer_seconds := [row.seconds[peer] for peer in peers if peer in row.seconds]:
        row.seconds[FASTEST_PEER] = min(peer_seconds)
    return row


def print_cells(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_row(row: TableRow, columns: list[str], tenon_engines: list[str]) -> None:
    speedups = (f"{speedup:.2f}" if speedup else "" for speedup in map(row.get_speedup, tenon_engines))
    print_cells([row.name, *map(row.format_time, columns), *speedups])


def print_summary(rows: list[TableRow], columns: list[str], tenon_engines: list[str]) -> None:
    """An engine has a total only if it completed every query."""
    complete_columns = [column for column in columns if all(column in row.seconds for row in rows)]
    totals = {column: sum(row.seconds[column] for row in rows) for column in complete_columns}
    print_row(TableRow("**total**", totals, {}), columns, tenon_engines)
    speedups = [[speedup for row in rows if (speedup := row.get_speedup(engine))] for engine in tenon_engines]
    for label, summarize in (("geometric mean", statistics.geometric_mean), ("lowest", min)):
        cells = (f"{summarize(values):.2f}" if values else "" for values in speedups)
        print_cells([f"**{label}**", *[""] * len(columns), *cells])


def compare_engines(suite: Suite, args: argparse.Namespace) -> bool:
    """Returns whether every engine but INEXACT_PEERS completed each query with the same result."""
    os.environ.update(get_thread_limit_variables(args.threads))
    processes = {engine: create_engine_process(engine, suite, args) for engine in [*suite.tenon_engines, *args.peers]}
    columns = [*processes, FASTEST_PEER]
    clock = "CPU" if args.cpu_time else "elapsed"
    print(f"\n{suite.title} at scale {args.scale}, {args.threads} threads, {clock} time, {format_peer_versions()}\n")
    speedup_headings = [engine.replace("tenon", "speed-up") for engine in suite.tenon_engines]
    print_cells(["Query", *(f"{column} ms" for column in columns), *speedup_headings])
    print(f"|---|{'--:|' * (len(columns) + len(speedup_headings))}")
    rows = []
    with ExitStack() as stack:
        for process in processes.values():
            stack.callback(process.kill_process)
        for query in suite.load_queries():
            if not args.only or query.name in args.only:
                rows.append(measure_query(query, processes, args.peers))
                print_row(rows[-1], columns, suite.tenon_engines)
    print_summary(rows, columns, suite.tenon_engines)
    return all(row.notes.keys() <= INEXACT_PEERS for row in rows)
