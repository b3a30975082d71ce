"""Compares Tenon with Spark on generated regular expressions, datetime patterns, functions and casts.

Prints each difference, and exits with status 1 if there is one. See tests/cases/README.md.
"""

import argparse
import json
import logging
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import batched
from pathlib import Path
from random import Random

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

import function_generators as generators

GENERATORS: dict[str, Callable[[Random], tuple[str, str]]] = {
    "regex": generators.generate_regex_call,
    "format": generators.generate_format_call,
    "parse": generators.generate_parse_call,
    "function": generators.generate_function_call,
    "aggregate": generators.generate_aggregate_call,
}
# Time zone and ANSI mode.
CONFIGURATIONS = [
    ("UTC", True),
    ("America/New_York", True),
    ("America/New_York", False),
    ("Australia/Lord_Howe", False),
    ("America/Sao_Paulo", True),
    ("+05:30", False),
]
BATCH_SIZE = 40
# Each expression that fails costs Spark a query of its own.
MAX_ERRORS_PER_KIND = 2
ERROR = "error"

# A type and a value as text, or ERROR and a condition.
Answer = list[str | None]


def get_setup(zone: str, is_ansi: bool) -> list[str]:
    return [f"SET TIME ZONE '{zone}'", f"SET spark.sql.ansi.enabled={str(is_ansi).lower()}"]


def create_session(url: str, setup: list[str]) -> SparkSession:
    spark = SparkSession.builder.remote(url).create()
    spark.client.disable_reattachable_execute()
    spark.conf.set("spark.sql.connect.serverStacktrace.enabled", "false")
    for statement in setup:
        spark.sql(statement).collect()
    return spark


def evaluate_batch(spark: SparkSession, expressions: tuple[str, ...]) -> dict[str, Answer]:
    """Evaluates the expressions in one query, and bisects if it fails."""
    try:
        values = spark.range(1).selectExpr(*(f"{expression} AS c{i}" for i, expression in enumerate(expressions)))
        row = values.selectExpr(*(f"array(typeof(c{i}), string(c{i}))" for i in range(len(expressions)))).collect()[0]
        return dict(zip(expressions, row, strict=True))
    except PySparkException as error:
        if len(expressions) == 1:
            return {expressions[0]: [ERROR, (error.getCondition() or "").split(".")[0]]}
    return evaluate_all(spark, expressions, max(1, len(expressions) // 4))


def evaluate_all(spark: SparkSession, expressions: Iterable[str], batch_size: int) -> dict[str, Answer]:
    answers: dict[str, Answer] = {}
    for batch in batched(expressions, batch_size, strict=False):
        answers |= evaluate_batch(spark, batch)
    return answers


def is_same_answer(expected: Answer, actual: Answer) -> bool:
    if expected == actual or expected[0] != actual[0]:
        return expected == actual
    if expected[0] == ERROR:
        return not expected[1] or expected[1].startswith(("_LEGACY", "INTERNAL_ERROR"))
    if expected[0] != "double" or expected[1] is None or actual[1] is None:
        return False
    return float(expected[1]) != 0 and math.isclose(float(expected[1]), float(actual[1]), rel_tol=1e-14)


def compare_expressions(
    args: argparse.Namespace, setup: list[str], labels: dict[str, str], expected: dict[str, Answer]
) -> dict[str, Answer]:
    """Adds Spark's missing answers to `expected`, and returns Tenon's for the expressions that have both."""
    tenon = create_session(args.tenon, setup)
    known_errors = [expression for expression in labels if expected.get(expression, [None])[0] == ERROR]
    actual = evaluate_all(tenon, known_errors, 1)
    actual |= evaluate_all(tenon, [expression for expression in labels if expression not in actual], BATCH_SIZE)
    tenon.stop()
    error_counts: Counter[tuple[str, str | None]] = Counter()
    failing, succeeding = [], []
    for expression, label in labels.items():
        kind, value = actual[expression]
        error_counts[label, value] += kind == ERROR
        if expression in expected:
            continue
        if kind != ERROR:
            succeeding.append(expression)
        elif error_counts[label, value] <= MAX_ERRORS_PER_KIND:
            failing.append(expression)
    spark = create_session(args.spark, setup)
    expected |= evaluate_all(spark, failing, 1) | evaluate_all(spark, succeeding, BATCH_SIZE)
    spark.stop()
    return {expression: actual[expression] for expression in labels if expression in expected}


def format_cases(name: str, setup: list[str], answers: dict[str, Answer]) -> Iterable[str]:
    """Yields lines for tests/cases: one for each error, and one for each batch of values."""
    expectations: dict[str, dict[str, object]] = {
        f"SELECT {expression}": {ERROR: value} for expression, (kind, value) in answers.items() if kind == ERROR
    }
    for batch in batched((item for item in answers.items() if item[1][0] != ERROR), 10, strict=False):
        sql = "SELECT " + ", ".join(f"{expression} c{i}" for i, (expression, _) in enumerate(batch))
        schema = "struct<" + ",".join(f"c{i}:{kind}" for i, (_, (kind, _)) in enumerate(batch)) + ">"
        expectations[sql] = {"schema": schema, "rows": [[value for _, (_, value) in batch]]}
    for index, (sql, expectation) in enumerate(expectations.items()):
        case = {"name": f"{name} {index}", "setup": setup, "sql": sql, "expect": expectation}
        yield json.dumps(case, ensure_ascii=False) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", choices=GENERATORS)
    parser.add_argument("--spark", required=True, help="the URL of a Spark Connect server of Spark")
    parser.add_argument("--tenon", required=True, help="the URL of `tenon serve`")
    parser.add_argument("--count", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cache", type=Path, help="a JSON file that keeps Spark's answers between runs")
    parser.add_argument("--sample", type=Path, help="a file of SQL cases to append matching answers to")
    parser.add_argument("--sample-rate", type=float, default=0.1)
    args = parser.parse_args()
    logging.disable(logging.ERROR)  # PySpark logs each expected error with its stack.
    cache = json.loads(args.cache.read_text()) if args.cache and args.cache.exists() else {}
    compared_count = difference_count = 0
    for zone, is_ansi in CONFIGURATIONS:
        name = f"{args.generator} {zone} {'ANSI' if is_ansi else 'legacy'}"
        random = Random(f"{args.seed} {name}")
        calls = (GENERATORS[args.generator](random) for _ in range(args.count // len(CONFIGURATIONS)))
        expected = cache.setdefault(name, {})
        setup = get_setup(zone, is_ansi)
        actual = compare_expressions(args, setup, {expression: label for label, expression in calls}, expected)
        if args.cache:
            args.cache.write_text(json.dumps(cache))
        compared_count += len(actual)
        sample = {}
        for expression, answer in actual.items():
            if not is_same_answer(expected[expression], answer):
                difference_count += 1
                print(f"{expression}\t{name}\tSpark {expected[expression]}\tTenon {answer}", flush=True)
            elif answer == expected[expression] and random.random() < args.sample_rate:
                sample[expression] = answer
        if args.sample:
            with args.sample.open("a", encoding="utf-8") as output:
                output.writelines(format_cases(name, setup, sample))
    print(f"{difference_count} of {compared_count} expressions differ.")
    sys.exit(1 if difference_count else 0)


if __name__ == "__main__":
    main()
