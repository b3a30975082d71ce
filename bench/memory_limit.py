"""Measures the peak resident memory of `tenon` commands under a memory limit.

It fails if one exceeds 1.25 times the limit plus 64 MiB, or if an output differs from that of a run without a limit.
"""

import sys
from dataclasses import replace
from pathlib import Path

import duckdb

from engines import BenchmarkRunner
from options import create_argument_parser
from tables import TableFiles

MIB = 2**20
INPUTS = {
    "events.csv": "SELECT i AS id, hash(i) % 2500000 AS k, i % 1000 AS g, md5(i::TEXT) AS a,"
    " (hash(i, 1) % 1000000)::INT AS v, 'note ' || md5((i // 3)::TEXT) AS b FROM range(3000000) t(i)",
    "users.parquet": "SELECT i + 500000 AS k, md5(i::TEXT) AS name, i % 97 AS tier,"
    " repeat(md5((-i)::TEXT), 2) AS address FROM range(2000000) t(i)",
    "documents.parquet": "SELECT i AS id, repeat(md5(i::TEXT), 3125) AS body FROM range(6000) t(i)",
    "documents.csv": "SELECT i AS id, repeat(md5(i::TEXT), 3125) AS body FROM range(6000) t(i)",
    "arrays.parquet": "SELECT i AS id, range(i, i + 20000) AS items FROM range(4000) t(i)",
    "nested.json": "SELECT i AS id, {'name': md5(i::TEXT), 'tags': [i % 7, i % 11]} AS detail FROM range(4000000) t(i)",
    "wide.parquet": f"SELECT {', '.join(f'(hash(i, {c}) % 100000)::INT AS c{c}' for c in range(300))}"
    " FROM range(400000) t(i)",
}
FULL_JOIN = "SELECT e.*, name, tier, address FROM events_csv e FULL JOIN users_parquet u ON e.k = u.k"
QUERIES = {
    "full join, to CSV": (FULL_JOIN, "csv"),
    "full join, to Parquet": (FULL_JOIN, "parquet"),
    "row_number over 1,000 partitions": (
        "SELECT *, row_number() OVER (PARTITION BY g ORDER BY id) AS n FROM events_csv",
        "csv",
    ),
    "window with one partition": ("SELECT id, a, sum(v) OVER (ORDER BY id) AS total FROM events_csv", "parquet"),
    "sort": ("SELECT * FROM events_csv ORDER BY a", "parquet"),
    "group by 3M strings": ("SELECT a, b, sum(v) AS total, max(k) AS k FROM events_csv GROUP BY a, b", "parquet"),
    "three count(DISTINCT)": (
        "SELECT g, count(DISTINCT a) AS x, count(DISTINCT b) AS y, count(DISTINCT k) AS z FROM events_csv GROUP BY g",
        "csv",
    ),
    "collect_list": ("SELECT g, sort_array(collect_list(a)) AS items FROM events_csv GROUP BY g", "parquet"),
    "100 KB strings from Parquet": (
        "SELECT id, upper(body) AS a, concat(body, id) AS b FROM documents_parquet",
        "parquet",
    ),
    "100 KB strings from CSV": ("SELECT id, reverse(body) AS a FROM documents_csv", "csv"),
    "100 KB strings, sorted": ("SELECT * FROM documents_parquet ORDER BY body", "parquet"),
    "100 KB strings, joined": (
        "SELECT a.id, a.body, b.body AS other FROM documents_parquet a JOIN documents_csv b ON a.id = b.id + 1",
        "parquet",
    ),
    "explode of stored arrays": (
        "SELECT id, sum(x) AS total FROM arrays_parquet, LATERAL explode(items) t(x) GROUP BY id",
        "csv",
    ),
    "explode of computed arrays": (
        "SELECT id, sum(x) AS total FROM range(8000), LATERAL explode(sequence(id, id + 19999)) t(x) GROUP BY id",
        "csv",
    ),
    "JSON to Parquet": ("SELECT * FROM nested_json", "parquet"),
    "300 columns, Parquet to Parquet": ("SELECT * FROM wide_parquet", "parquet"),
}


def create_views(directory: Path, query: str) -> list[str]:
    """Returns a view for each input of `query`. It generates the missing files."""
    statements = []
    for name, source in INPUTS.items():
        view = name.replace(".", "_")
        if view in query:
            path = directory / name
            if not path.exists():
                duckdb.sql(f"COPY ({source}) TO '{path}' (USE_TMP_FILE)")
            statements.append(f"CREATE TEMP VIEW {view} AS SELECT * FROM '{path}'")
    return statements


def compute_checksum(path: Path) -> object:
    options = "all_varchar = true, header = true" if path.suffix == ".csv" else "binary_as_string = true"
    query = f"SELECT count(*), sum(hash(t)) FROM read_{path.suffix[1:]}('{path}', {options}) t"
    return duckdb.execute(query).fetchall()


def main() -> int:
    parser = create_argument_parser(__doc__, repeat_count=1)
    parser.add_argument("--limit", type=int, default=256, help="in MiB")
    parser.add_argument("--thread-counts", type=int, nargs="+", default=[1, 2, 16, 64], help="one column for each")
    parser.add_argument("--only", nargs="+", default=[""], help="run the queries whose name contains one of these")
    args = parser.parse_args()
    directory = args.data / "memory-limit"
    directory.mkdir(parents=True, exist_ok=True)
    runner = BenchmarkRunner(TableFiles(args.data, 0, 0), args.binaries, args.threads, args.repeats)
    bound = 1.25 * args.limit + 64
    exceeds_bound = False

    print(f"Peak resident MiB under a limit of {args.limit} MiB. The bound is {bound:.0f}.\n")
    headings = [*(f"{count} threads" for count in args.thread_counts), f"time over unlimited, {args.threads} threads"]
    print(f"| Work | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    for name, (query, extension) in QUERIES.items():
        if not any(substring in name for substring in args.only):
            continue
        output = directory / f"answer.{extension}"
        command = ["sql", ";".join([*create_views(directory, query), query]), "-o", str(output)]
        unlimited = runner.run_tenon_command(*command)
        expected = compute_checksum(output)
        runs = {}
        for count in dict.fromkeys([*args.thread_counts, args.threads]):
            output.unlink()
            runs[count] = replace(runner, thread_count=count).run_tenon_command(
                *command, f"--memory-limit={args.limit}m"
            )
            if compute_checksum(output) != expected:
                sys.exit(f"{name}: the output with {count} threads differs from that without a limit")
        output.unlink()
        peaks = [runs[count].peak_bytes / MIB for count in args.thread_counts]
        exceeds_bound |= max(peaks) > bound
        slowdown = runs[args.threads].seconds / unlimited.seconds
        print(f"| {name} | {' | '.join(f'{peak:.0f}' for peak in peaks)} | {slowdown:.2f} |", flush=True)
    return int(exceeds_bound)


if __name__ == "__main__":
    sys.exit(main())
