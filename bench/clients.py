"""Times the latency of a first result, and small queries and `toPandas` through PySpark on Tenon, Sail and Spark."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from options import create_argument_parser
from sessions import start_session
from timing import measure_best_time

SMALL_QUERY_COUNT = 500


def run_first_join(spark: Any) -> None:
    staff = spark.createDataFrame([(1, "Alice"), (2, "Bob"), (3, "Cathy")], ["id", "name"])
    pay = spark.createDataFrame([(1, 3000), (2, 4000), (3, 2800)], ["id", "salary"])
    staff.join(pay, "id").show()


def measure_warm_queries(spark: Any, row_count: int) -> dict[str, float]:
    def run_small_queries() -> None:
        for i in range(SMALL_QUERY_COUNT):
            counts = spark.range(100).filter(f"id >= {i % 100}").groupBy().count().collect()
            assert counts[0][0] == 100 - i % 100

    def run_to_pandas() -> None:
        dataframe = (
            spark.range(row_count).selectExpr("id", "id / 2 AS half", "CAST(id % 1000 AS INT) AS bucket").toPandas()
        )
        assert dataframe["id"].sum() == row_count * (row_count - 1) // 2

    run_first_join(spark)
    return {"small": measure_best_time(1, run_small_queries)[0], "pandas": measure_best_time(3, run_to_pandas)[0]}


def compare_engines(args: argparse.Namespace) -> None:
    print(f"{args.threads} threads, PySpark {version('pyspark')}, Sail {version('pysail')}\n")
    print(
        f"| Engine | First join shown, s | {SMALL_QUERY_COUNT} small queries, s | toPandas of {args.rows:,} rows, s |"
    )
    print("|---|--:|--:|--:|")
    for engine in ("tenon", "sail", "spark"):
        command = [sys.executable, "-u", __file__, *sys.argv[1:], "--child"]
        latencies = []
        for _ in range(args.repeats):
            start_time = time.perf_counter()
            with subprocess.Popen(
                [*command, engine, "first"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            ) as process:
                assert process.stdout and any(b"Cathy" in line for line in process.stdout)
                latencies.append(time.perf_counter() - start_time)
                process.communicate()
        output = subprocess.run([*command, engine, "warm"], capture_output=True, text=True, check=True).stdout
        warm = json.loads(output.splitlines()[-1])
        print(f"| {engine} | {min(latencies):.2f} | {warm['small']:.2f} | {warm['pandas']:.2f} |", flush=True)


def compare_commands(args: argparse.Namespace) -> None:
    print("\n| A whole process that joins two files of 3 rows | ms |\n|---|--:|")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "staff.csv").write_text("id,name\n1,Alice\n2,Bob\n3,Cathy\n")
        Path(directory, "pay.csv").write_text("id,salary\n1,3000\n2,4000\n3,2800\n")
        program = "import duckdb; duckdb.sql(\"FROM 'staff.csv' JOIN 'pay.csv' USING (id)\").show()"
        for name, command in {
            "`tenon join`": [str(args.binaries.absolute() / "tenon"), "join", "staff.csv", "pay.csv", "--on", "id"],
            "Python with DuckDB": [sys.executable, "-c", program],
        }.items():
            seconds, output = measure_best_time(20, partial(subprocess.check_output, command, cwd=directory, text=True))
            assert "Cathy" in output and "2800" in output
            print(f"| {name} | {seconds * 1000:.0f} |")


def main() -> None:
    parser = create_argument_parser(__doc__, repeat_count=5)
    parser.add_argument("--rows", type=int, default=10_000_000, help="for toPandas")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    sys.path.insert(0, str(args.binaries.absolute().parent / "share/tenon/python"))
    if args.child:
        spark = start_session(args.child[0], args.threads)
        print(json.dumps(measure_warm_queries(spark, args.rows))) if args.child[1] == "warm" else run_first_join(spark)
        return
    compare_engines(args)
    compare_commands(args)


if __name__ == "__main__":
    main()
