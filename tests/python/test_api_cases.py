import os
import subprocess
import sys
from pathlib import Path

import pytest

from api_cases import read_cases, run_api_case
from conftest import ROOT, TENON, connect

CASES = [
    pytest.param(case, id=f"{path.stem}: {case['name']}")
    for path in sorted((ROOT / "tests/cases").glob("api_*.jsonl"))
    for case in read_cases(path)
]
REGRESSIONS = Path(os.environ.get("TENON_SHARED", "absent")) / "regressions"
requires_regressions = pytest.mark.skipif(not REGRESSIONS.exists(), reason="TENON_SHARED is not set")


@pytest.fixture(scope="module")
def server_url():
    command = [TENON, "serve", "--port", "0", "--page-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.terminate()


@pytest.mark.parametrize("case", CASES)
def test_program_matches_spark(server_url, tmp_path, case):
    spark = connect(server_url)
    spark.client.disable_reattachable_execute()
    try:
        assert run_api_case(case, spark, tmp_path) == case["expect"]
    finally:
        spark.stop()


@requires_regressions
@pytest.mark.parametrize("file_name", ["api_regressions.jsonl", "api_spark_4_3.jsonl"])
def test_shared_regression_programs(server_url, file_name):
    checker = REGRESSIONS.parent / "conformance/check.py"
    command = [sys.executable, checker, "--remote", server_url, REGRESSIONS / file_name]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@requires_regressions
@pytest.mark.parametrize("module", ["test_command.py", "test_spark_answers.py"])
def test_shared_regression_module(server_url, module):
    command = [sys.executable, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", REGRESSIONS / module]
    environment = os.environ | {"TENON": str(TENON), "SPARK_REMOTE": server_url}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout
