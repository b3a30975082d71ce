"""Delta writes whose expected outcomes are Tenon's own, compared by a model with Delta's source.

The cases have the format of tests/cases/api_delta_writes.jsonl, whose answers are recorded from Spark with Delta.
"""

from pathlib import Path

import pytest

from api_cases import read_cases, run_api_case
from conftest import connect
from test_api_cases import server_url  # noqa: F401

CASES = read_cases(Path(__file__).with_name("delta_write_steps.jsonl"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_write_has_the_expected_outcomes(server_url, tmp_path, case):  # noqa: F811
    spark = connect(server_url)
    spark.client.disable_reattachable_execute()
    try:
        assert run_api_case(case, spark, tmp_path) == case["expect"]
    finally:
        spark.stop()
