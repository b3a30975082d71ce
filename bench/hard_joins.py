"""Times range, as-of, OR and nearest joins beside DuckDB and Polars, and joins that exceed the memory limit."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import polars as pl

from engines import BenchmarkRunner
from options import create_argument_parser, format_peer_versions, get_thread_limit_variables
from tables import TableFiles
from timing import measure_best_time

Plan = Callable[[pl.LazyFrame, pl.LazyFrame], pl.LazyFrame]


@dataclass
class JoinCase:
    name: str
    left: str
    right: str
    join: str
    polars: Plan | None
    """Each has the columns x and y. Polars sorts inputs that are not in order, since it needs them so."""
    duckdb_query: str | None = None
    """For a join that DuckDB has no syntax for."""


def create_join_cases(row_count: int) -> list[JoinCase]:
    def format_time_series(name: str, salt: int, ordered: bool) -> str:
        # Distinct within a side, so that every engine has the same closest row.
        time = f"range * 100 + (hash(range, {salt}) % 100)::BIGINT AS t"
        order = "range" if ordered else f"hash(range, {salt} + 1)"
        key = f"(hash(range, {salt} + 2) % 1000)::INT AS k"
        return f"SELECT {time}, {key}, range AS {name} FROM range({row_count}) ORDER BY {order}"

    def join_as_of(left: pl.LazyFrame, right: pl.LazyFrame, by: str | None, ordered: bool) -> pl.LazyFrame:
        sides = [side.set_sorted("t") if ordered else side.sort("t") for side in (left, right)]
        return sides[0].join_asof(sides[1], on="t", by=by, check_sortedness=False)

    points = f"SELECT (hash(range) % 1000000000)::BIGINT AS p, range AS x FROM range({row_count // 10})"
    starts = f"SELECT (hash(range, 1) % 1000000000)::BIGINT AS lo, range AS y FROM range({row_count // 100})"
    intervals = f"SELECT *, lo + (hash(y, 2) % 40000)::BIGINT AS hi FROM ({starts})"
    two_key_template = """SELECT (hash(range, {0}) % {1})::BIGINT AS a, (hash(range, {0} + 1) % {1})::BIGINT AS b,
        range AS {2} FROM range({3})"""
    return [
        JoinCase(
            "points in intervals",
            points,
            intervals,
            "JOIN rhs r ON p BETWEEN lo AND hi",
            lambda left, right: left.join_where(right, pl.col("p") >= pl.col("lo"), pl.col("p") <= pl.col("hi")),
        ),
        *(
            JoinCase(
                f"as-of, {'by key, ' if by else ''}{'sorted' if ordered else 'unsorted'}",
                format_time_series("x", 1, ordered),
                format_time_series("y", 5, ordered),
                f"ASOF LEFT JOIN rhs r ON {'l.k = r.k AND ' if by else ''}l.t >= r.t",
                partial(join_as_of, by=by, ordered=ordered),
            )
            for by in (None, "k")
            for ordered in (False, True)
        ),
        JoinCase(
            "OR of two equalities",
            two_key_template.format(1, row_count // 100, "x", row_count // 100),
            two_key_template.format(5, row_count // 100, "y", row_count // 1000),
            "JOIN rhs r ON l.a = r.a OR l.b = r.b",
            None,
        ),
    ]


def create_nearest_cases(row_count: int) -> list[JoinCase]:
    """No two right rows are equally near to a left row, so that every engine has the same matches."""

    def format_sides(columns: str, left_count: int, right_count: int) -> tuple[str, str]:
        template = "SELECT {0}, range AS {1} FROM range({2})"
        return template.format(columns.format(1), "x", left_count), template.format(columns.format(2), "y", right_count)

    def format_top_query(distance: str) -> str:
        return f"SELECT x, unnest(min_by(y, {distance}, 10)) AS y FROM lhs l, rhs r GROUP BY x"

    times = "hash(range, {0}) / 1e9 AS t"
    two_as_of_joins = """SELECT x, if(b.t IS NULL OR f.t - l.t < l.t - b.t, f.y, b.y) AS y
        FROM lhs l ASOF LEFT JOIN rhs b ON l.t >= b.t ASOF LEFT JOIN rhs f ON l.t < f.t"""
    points = "hash(range, {0}, 1) / 1e18 AS a, hash(range, {0}, 2) / 1e18 AS b"
    squared_distance = "(l.a - r.a) * (l.a - r.a) + (l.b - r.b) * (l.b - r.b)"
    vectors = "list_transform(range(64), lambda i: (hash(range * 64 + i, {0}) / 1e19)::FLOAT)::FLOAT[64] AS v"
    return [
        JoinCase(
            "nearest time",
            *format_sides(times, row_count // 10, row_count // 10),
            "JOIN rhs r EXACT NEAREST BY DISTANCE abs(l.t - r.t)",
            None,
            two_as_of_joins,
        ),
        JoinCase(
            "10 nearest points",
            *format_sides(points, row_count // 5000, row_count // 100),
            f"JOIN rhs r EXACT NEAREST 10 BY DISTANCE {squared_distance}",
            None,
            format_top_query(squared_distance),
        ),
        JoinCase(
            "10 nearest vectors",
            *format_sides(vectors, row_count // 10000, row_count // 200),
            "JOIN rhs r EXACT NEAREST 10 BY DISTANCE vector_l2_distance(l.v, r.v)",
            None,
            format_top_query("array_distance(l.v, r.v)"),
        ),
    ]


def compare_engines(runner: BenchmarkRunner, case: JoinCase) -> None:
    query = f"SELECT x, y FROM lhs l {case.join}"
    check = "SELECT CAST(count(*) AS DOUBLE), CAST(sum(x % 1000 * (y % 1000)) AS DOUBLE) FROM answer"
    with tempfile.TemporaryDirectory() as directory, duckdb.connect(config={"threads": runner.thread_count}) as db:
        for name, source in (("lhs", case.left), ("rhs", case.right)):
            db.execute(f"CREATE TABLE {name} AS {source}; COPY {name} TO '{directory}/{name}.parquet'")
        tables = {name: f"{directory}/{name}.parquet" for name in ("lhs", "rhs")}
        [tenon] = runner.run_tenon_in_memory(tables, {query: check})
        statement = f"CREATE OR REPLACE TABLE answer AS {case.duckdb_query or query}"
        peers = [measure_best_time(runner.repeat_count, lambda: db.execute(statement))[0]]
        results = [db.execute(check).fetchall()[0]]
        if case.polars:
            plan = case.polars(*(pl.read_parquet(path).lazy() for path in tables.values())).select("x", "y")
            peers.append(
                min(
                    measure_best_time(runner.repeat_count, partial(plan.collect, engine=engine))[0]
                    for engine in ("in-memory", "streaming")
                )
            )
            results.append(duckdb.connect().register("answer", plan.collect()).execute(check).fetchall()[0])
    if any(list(result) != tenon.checksums for result in results):
        sys.exit(f"{case.name}: Tenon's checksums are {tenon.checksums}, and the peers' are {results}")
    cells = [f"{seconds * 1000:.0f}" for seconds in (tenon.seconds, *peers)] + ["none"] * (2 - len(peers))
    print(f"| {case.name} | {' | '.join(cells)} | {min(peers) / tenon.seconds:.2f} |", flush=True)


def create_spill_query(directory: Path, row_count: int) -> str:
    """Creates two tables of 48 bytes a row, and returns a query that uses all of their columns."""
    paths = [directory / f"keyed-{row_count}-{side}.parquet" for side in (0, 1)]
    for side, path in enumerate(paths):
        key = f"hash((range * {7919 if side else 1}) % {row_count}) >> 1"
        values = ", ".join(f"(hash(range, {side}, {i}) >> 24)::BIGINT AS v{i}" for i in range(5))
        if not path.exists():
            duckdb.execute(f"COPY (SELECT ({key})::BIGINT AS k, {values} FROM range({row_count})) TO '{path}'")
    checksum = " + ".join(f"l.v{i} % 1000 * (r.v{i} % 1000)" for i in range(5))
    return f"SELECT count(*), sum({checksum}) FROM '{paths[0]}' l JOIN '{paths[1]}' r USING (k)"


def measure_spilling(runner: BenchmarkRunner, directory: Path, row_count: int) -> None:
    def measure(engine: str, query: str, megabytes: int) -> tuple[float, int, str]:
        config = {
            "threads": runner.thread_count,
            "memory_limit": f"{megabytes}MiB",
            "temp_directory": str(directory / "spill"),
        }
        connection = f"duckdb.connect(config={json.dumps(config)}).execute('SET enable_progress_bar=false')"
        program = f"import duckdb; print(*{connection}.execute({query!r}).fetchone(), sep=',')"
        tenon_command = [
            str(runner.binary_directory / "tenon"),
            "sql",
            query,
            f"--threads={runner.thread_count}",
            f"--memory-limit={megabytes}m",
        ]
        command = tenon_command if engine == "Tenon" else [sys.executable, "-c", program]
        seconds, (output, peak, _) = measure_best_time(2, partial(runner.run_process, command))
        return seconds, peak >> 20, output.split()[-1]

    limit = row_count * 48 // 8 >> 20
    print("\n| Engine | Rows on each side | Limit MiB | Seconds | ns a row | Peak MiB |\n|---|" + "--:|" * 5)
    results: dict[int, str] = {}
    for engine, input_row_count, megabytes in [
        ("Tenon", row_count, 16384),
        ("Tenon", row_count, limit),
        ("DuckDB", row_count, limit),
        ("Tenon", row_count // 5, limit),
        ("Tenon", row_count * 2, limit),
    ]:
        try:
            seconds, peak, result = measure(engine, create_spill_query(directory, input_row_count), megabytes)
        except ChildProcessError:
            print(f"| {engine} | {input_row_count:,} | {megabytes} | failed | | |")
            continue
        assert results.setdefault(input_row_count, result) == result and result.startswith(f"{input_row_count},")
        row_nanoseconds = seconds / input_row_count * 1e9
        print(
            f"| {engine} | {input_row_count:,} | {megabytes} | {seconds:.2f} | {row_nanoseconds:.0f} | {peak} |",
            flush=True,
        )


def main() -> None:
    parser = create_argument_parser(__doc__, repeat_count=3)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--only", default="", help="run the joins whose name contains this, or `limit`")
    args = parser.parse_args()
    os.environ.update(get_thread_limit_variables(args.threads))
    args.data.mkdir(parents=True, exist_ok=True)
    runner = BenchmarkRunner(TableFiles(args.data, args.rows, 1), args.binaries, args.threads, args.repeats)
    print(f"{args.rows:,} rows, {runner.thread_count} threads, {format_peer_versions()}\n")
    print("| Join | Tenon ms | DuckDB ms | Polars ms | Speed-up |\n|---|" + "--:|" * 4)
    for case in create_join_cases(args.rows) + create_nearest_cases(args.rows):
        if args.only in case.name:
            compare_engines(runner, case)
    if args.only in "limit":
        measure_spilling(runner, args.data, 5 * args.rows)


if __name__ == "__main__":
    main()
