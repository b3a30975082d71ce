"""Times a short query through PySpark: alone, beside a long query, and beside clients that have stopped reading."""

import statistics
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from options import create_argument_parser
from sessions import start_session
from timing import measure_best_time

SHORT_QUERY = "SELECT id % 1000 AS k, sum(id) FROM range(10000000) GROUP BY k"
LONG_QUERIES = {
    "a long scan": "SELECT max(md5(string(id))) FROM range(100000000000)",
    "a join with long tasks": "SELECT max(hash(a.id, b.id)) FROM range(100000000) a CROSS JOIN range(100000) b",
}
STALLED_CLIENT_COUNT = 4
STARTUP_SECONDS = 2


@contextmanager
def run_in_background(spark: Any, query: str) -> Iterator[None]:
    from pyspark.errors import PySparkException

    def run_until_interrupted() -> None:
        with suppress(PySparkException):
            spark.sql(query).collect()

    thread = threading.Thread(target=run_until_interrupted)
    thread.start()
    time.sleep(STARTUP_SECONDS)
    yield
    spark.interruptAll()
    thread.join()


def main() -> None:
    args = create_argument_parser(__doc__, repeat_count=21).parse_args()
    sys.path.insert(0, str(args.binaries.absolute().parent / "share/tenon/python"))
    spark, other = (start_session("tenon", args.threads) for _ in range(2))

    def measure_median_seconds() -> float:
        return statistics.median(measure_best_time(1, spark.sql(SHORT_QUERY).toArrow)[0] for _ in range(args.repeats))

    seconds = {"nothing": measure_median_seconds()}
    for name, query in LONG_QUERIES.items():
        with run_in_background(other, query):
            seconds[name] = measure_median_seconds()
    stalled_results = [other.range(10**12).toLocalIterator() for _ in range(STALLED_CLIENT_COUNT)]
    for rows in stalled_results:
        next(rows)
    time.sleep(STARTUP_SECONDS)
    seconds[f"{STALLED_CLIENT_COUNT} stalled clients"] = measure_median_seconds()
    other.interruptAll()

    print("| Beside | Median ms | Over the time alone |\n|---|--:|--:|")
    for name, median in seconds.items():
        print(f"| {name} | {median * 1000:.0f} | {median / seconds['nothing']:.2f} |")


if __name__ == "__main__":
    main()
