"""Runs PySpark's own doctests on Spark Connect servers, and reports those that the first passes and the second fails.

Usage: run_doctests.py SPARK_URL TENON_URL
"""

import doctest
import importlib
import io
import logging
import os
import sys
import tempfile
import warnings
from typing import Any

MODULES = ("dataframe", "column", "group", "window")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL


def is_exempt(test: doctest.DocTest) -> bool:
    """Exempts the tests of streaming and of plan text."""
    sources = [example.source for example in test.examples if not example.options.get(doctest.SKIP)]
    return not sources or any("readStream" in source or ".explain(" in source for source in sources)


def get_failure_report(test: doctest.DocTest, url: str, names: dict[str, Any]) -> str:
    from pyspark.sql.connect.session import SparkSession

    spark = SparkSession.builder.remote(url).create()
    spark.client.disable_reattachable_execute()
    test.globs = {**names, "spark": spark}
    report = io.StringIO()
    doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.write)
    spark.stop()
    return report.getvalue()


def main() -> None:
    os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"
    os.chdir(tempfile.mkdtemp())
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore")
    for name in MODULES:
        module = importlib.import_module(f"pyspark.sql.{name}")
        tests = [test for test in doctest.DocTestFinder().find(module) if not is_exempt(test)]
        tests = [test for test in tests if not get_failure_report(test, sys.argv[1], vars(module))]
        reports = [report for test in tests if (report := get_failure_report(test, sys.argv[2], vars(module)))]
        print(*reports, f"{name}: {len(tests) - len(reports)} of {len(tests)} pass", sep="\n", flush=True)


if __name__ == "__main__":
    main()
