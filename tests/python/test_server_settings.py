"""What a client of a shared server can change and see, and what the owner of a private server can."""

import subprocess
import sys
import urllib.request
import uuid

import pytest
from pyspark import errors
from pyspark.sql import functions as F

import tenon
from conftest import TENON, connect

MEMORY_LIMIT = "spark.tenon.memoryLimit"
SECRET = "hunter2-hunter2"


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_client_cannot_raise_or_remove_the_memory_limit(serve, is_clone):
    spark = connect(serve("--memory-limit", "200m").url)
    spark.conf.set(MEMORY_LIMIT, "150m")
    if is_clone:
        spark = spark.cloneSession(str(uuid.uuid4()))
        spark.client.set_retry_policies([])
    for raise_limit in (lambda: spark.conf.set(MEMORY_LIMIT, "201m"), lambda: spark.sql(f"SET {MEMORY_LIMIT}=1t")):
        with pytest.raises(errors.PySparkException, match="at most the server's limit"):
            raise_limit()
    assert spark.conf.get(MEMORY_LIMIT) == "150m"
    for reset in (
        lambda: spark.sql("RESET"),
        lambda: spark.sql(f"RESET {MEMORY_LIMIT}"),
        lambda: spark.conf.unset(MEMORY_LIMIT),
    ):
        spark.conf.set(MEMORY_LIMIT, "100m")
        reset()
        assert spark.conf.get(MEMORY_LIMIT) == "200m"


@pytest.mark.parametrize(
    ("key", "value"), [("spark.master", "local[7]"), ("spark.local.dir", "/absent"), ("spark.redaction.regex", "none")]
)
def test_a_client_cannot_change_server_settings(serve, tmp_path, key, value):
    spark = connect(serve("--master", "local[2]", "--conf", f"spark.local.dir={tmp_path}").url)
    expected = spark.conf.getAll
    with pytest.raises(errors.PySparkException, match="CANNOT_MODIFY_CONFIG"):
        spark.sql(f"SET {key}={value}")
    with pytest.warns(UserWarning, match="cannot change"):
        spark.conf.set(key, value)
    spark.conf.unset(key)
    spark.sql("RESET")
    assert spark.conf.getAll == expected


def test_the_owner_of_a_private_server_can_change_them(tmp_path):
    config = {"spark.master": "local[3,2]", "spark.local.dir": str(tmp_path), MEMORY_LIMIT: "100t"}
    spark = tenon.session(config)
    assert {key: spark.conf.get(key) for key in config} == config
    assert spark.conf.get("spark.tenon.threads") == "3"


def test_secrets_reach_no_client_and_no_page(serve):
    server = serve("--conf", f"server.token={SECRET}", stderr=subprocess.PIPE)
    page_url = server.stderr.readline().removeprefix("Query page: ").strip()
    spark = connect(server.url)
    outputs = [
        spark.sql("SET db.password=first-private").collect(),
        spark.sql("SET").collect(),
        spark.sql("SET server.token").collect(),
        spark.sql("SELECT id, map('password', 'second-private')['a'] AS v FROM range(1)").collect(),
        spark.conf.getAll,
        spark.conf.get("server.token", "default"),
    ]
    for failing_call in (
        lambda: spark.conf.get("server.token"),
        lambda: spark.sql("CREATE TEMP VIEW v USING csv OPTIONS (password 'third-private') oops"),
        lambda: spark.range(1).select(F.raise_error(F.lit(SECRET))).collect(),
    ):
        with pytest.raises(errors.PySparkException) as error:
            failing_call()
        outputs.append(str(error.value))
    page = urllib.request.urlopen(page_url).read().decode()
    assert "SET db.password=*********(redacted)" in page
    for text in (repr(outputs), page):
        assert SECRET not in text and "-private" not in text


@pytest.mark.parametrize(
    ("options", "builder", "thread_count"),
    [
        (["--master", "local"], "builder", "1"),
        (["--master=local[3]", "--name", "job", "--conf", "a=b", "--"], "builder", "3"),
        (["--master", "local[*]", "--threads", "5"], "builder", "5"),
        (["--master", "local[3]"], "builder.master('local')", "1"),
    ],
)
def test_tenon_run_takes_settings_before_the_script(tmp_path, options, builder, thread_count):
    script = tmp_path / "job.py"
    script.write_text(
        "import sys\n"
        "from pyspark.sql import SparkSession\n"
        f"spark = SparkSession.{builder}.getOrCreate()\n"
        "print(spark.conf.get('spark.tenon.threads'), spark.range(4).count(), *sys.argv[1:])"
    )
    command = [TENON, "run", *options, script, "--master", "yarn"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, env={"PYSPARK_PYTHON": sys.executable})
    assert result.stdout == f"{thread_count} 4 --master yarn\n", result.stderr


@pytest.mark.parametrize("arguments", [["--unknown", "job.py"], ["--master", "local"], ["--conf", "a", "job.py"]])
def test_tenon_run_rejects_invalid_arguments(arguments):
    result = subprocess.run([TENON, "run", *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2 and "usage: tenon run" in result.stderr
