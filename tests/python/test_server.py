import os
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pandas as pd
import pyarrow as pa
import pytest
from pyspark import errors
from pyspark.sql import functions as F
from pyspark.sql.connect import proto
from pyspark.sql.connect.proto.base_pb2_grpc import SparkConnectServiceStub

from conftest import TENON, collect_rows, connect, wait_until

UNBOUNDED_QUERY = "SELECT count(*) FROM range(1000000000000) WHERE id % 7 = 9"


def create_stub(server):
    return SparkConnectServiceStub(grpc.insecure_channel(server.url.removeprefix("sc://")))


def create_execute_request(sql, session="s"):
    request = proto.ExecutePlanRequest(session_id=session, operation_id=str(uuid.uuid4()))
    request.plan.root.sql.query = sql
    request.request_options.add().reattach_options.reattachable = True
    return request


def get_cpu_ticks(server):
    return sum(map(int, Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]))


def is_idle(server):
    before = get_cpu_ticks(server)
    subprocess.run(["sleep", "0.3"], check=True)
    return get_cpu_ticks(server) - before < 3


def test_a_token_is_needed_by_default(serve):
    url = serve().url
    assert connect(url).range(3).count() == 3
    for invalid_url in (url.split("/;")[0], url + "0"):
        with pytest.raises(errors.PySparkException, match="token"):
            connect(invalid_url).range(3).count()


def test_a_token_from_the_environment_is_not_printed_or_shown_to_functions(serve):
    url = serve(SPARK_CONNECT_AUTHENTICATE_TOKEN="open-sesame").url
    assert "sesame" not in url
    spark = connect(url + "/;token=open-sesame")
    read_token = F.udf(lambda: os.environ.get("SPARK_CONNECT_AUTHENTICATE_TOKEN"))
    assert collect_rows(spark.range(1).select(read_token())) == [(None,)]


@pytest.mark.parametrize("options", [[], ["--no-auth"]])
def test_other_addresses_need_tls(options):
    result = subprocess.run([TENON, "serve", "--host", "0.0.0.0", *options], capture_output=True, text=True, timeout=20)
    assert result.returncode == 1 and "TLS" in result.stderr


def test_tls(serve, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    openssl_command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run([*openssl_command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    url = serve("--tls-cert", certificate, "--tls-key", key).url
    program = f"from pyspark.sql import SparkSession as S; print(S.builder.remote('{url}').create().range(4).count())"
    environment = os.environ | {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": str(certificate)}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "4\n"


def test_a_port_in_use_is_an_error(serve):
    port = serve("--no-auth").url.rsplit(":", 1)[1]
    result = subprocess.run([TENON, "serve", "--port", port], capture_output=True, text=True, timeout=20)
    assert result.returncode == 1 and "in use" in result.stderr


def test_clients_share_only_global_views(serve):
    url = serve().url

    def run_client(client_index):
        spark = connect(url)
        spark.conf.set("my.number", client_index)
        spark.range(client_index).createTempView("mine")
        spark.range(client_index).createGlobalTempView(f"ours{client_index}")
        return spark.table("mine").count(), int(spark.conf.get("my.number"))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run_client, range(8))) == [(n, n) for n in range(8)]
    assert connect(url).sql("SELECT count(ours5.id) FROM global_temp.ours5").first()[0] == 5


def test_an_idle_session_expires_and_its_client_gets_an_error(serve):
    spark = connect(serve("--session-timeout", "1").url)
    spark.range(1).createTempView("session_view")
    subprocess.run(["sleep", "3"], check=True)
    with pytest.raises(errors.PySparkException, match="SESSION_CHANGED"):
        spark.table("session_view").count()


@pytest.mark.parametrize(
    ("sql", "kind", "condition"),
    [
        ("SELEC 1", errors.ParseException, "PARSE_SYNTAX_ERROR"),
        ("SELECT nope FROM range(1)", errors.AnalysisException, "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
        ("SELECT 1 / id FROM range(1)", errors.ArithmeticException, "DIVIDE_BY_ZERO"),
        ("SELECT int('x')", errors.NumberFormatException, "CAST_INVALID_INPUT"),
        ("SELECT date('x')", errors.DateTimeException, "CAST_INVALID_INPUT"),
        ("SELECT array(1)[3]", errors.ArrayIndexOutOfBoundsException, "INVALID_ARRAY_INDEX"),
        ("SELECT raise_error(repeat('é', 99999))", errors.SparkRuntimeException, "USER_RAISED_EXCEPTION"),
    ],
)
def test_errors_have_sparks_class_and_condition(spark, sql, kind, condition):
    with pytest.raises(kind) as error:
        spark.sql(sql).collect()
    assert error.value.getCondition() == condition


def test_an_unsupported_call_is_named(spark):
    with pytest.raises(errors.UnsupportedOperationException, match=r"df\.writeStream"):
        spark.range(1).writeStream.format("noop").start()


def test_interrupt_stops_only_the_tagged_query_and_progress_is_reported(spark):
    reports = []
    spark.registerProgressHandler(lambda stages, **_: reports.extend(stages or []))

    def run_unbounded_query():
        spark.addTag("slow")
        return spark.sql(UNBOUNDED_QUERY).collect()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run_unbounded_query)
        wait_until(lambda: reports)
        assert spark.interruptTag("other") == []
        assert len(spark.interruptTag("slow")) == 1
        assert future.exception(20).getCondition() == "OPERATION_CANCELED"
    assert 0 < reports[0].num_completed_tasks < reports[0].num_tasks
    assert spark.range(2).count() == 2


def test_reattach_resumes_a_broken_stream(serve):
    stub = create_stub(serve("--no-auth"))
    request = create_execute_request("SELECT * FROM range(500000)")
    stream = stub.ExecutePlan(request)
    responses = [next(stream), next(stream)]
    stream.cancel()
    reattach_request = proto.ReattachExecuteRequest(
        session_id="s", operation_id=request.operation_id, last_response_id=responses[-1].response_id
    )
    responses += stub.ReattachExecute(reattach_request)
    tables = [pa.ipc.open_stream(r.arrow_batch.data).read_all() for r in responses if r.HasField("arrow_batch")]
    assert pa.concat_tables(tables)["id"].to_pylist() == list(range(500000))
    assert responses[-1].HasField("result_complete")


def test_a_client_that_does_not_read_applies_backpressure(serve):
    server = serve("--no-auth")
    stream = create_stub(server).ExecutePlan(create_execute_request("SELECT * FROM range(1000000000000)"))
    next(stream)
    wait_until(lambda: is_idle(server))
    stream.cancel()


def test_the_query_of_a_disconnected_client_is_cancelled(serve):
    server = serve("--no-auth", "--session-timeout", "1")
    stream = create_stub(server).ExecutePlan(create_execute_request(UNBOUNDED_QUERY))
    next(stream)
    stream.cancel()
    wait_until(lambda: is_idle(server))


def test_the_memory_of_a_killed_client_is_freed_and_an_idle_one_stays(serve):
    server = serve()
    idle = connect(server.url)
    idle.range(3).createTempView("session_view")

    def get_resident_megabytes():
        return int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) // 256

    program = (
        f"import os; from pyspark.sql import SparkSession as S; spark = S.builder.remote('{server.url}').create();"
        "spark.sql('CACHE TABLE big AS SELECT id + 1 FROM range(80000000)'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert get_resident_megabytes() > 600
    wait_until(lambda: get_resident_megabytes() < 200, timeout_seconds=60)
    assert idle.table("session_view").count() == 3


def test_a_plan_of_two_thousand_calls(spark):
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(20_000)
    try:
        dataframe = spark.range(2)
        for _ in range(2000):
            dataframe = dataframe.withColumn("id", F.col("id") + 1)
        assert collect_rows(dataframe) == [(2000,), (2001,)]
    finally:
        sys.setrecursionlimit(limit)


def test_large_data_round_trips(spark):
    expected = pd.DataFrame({"n": range(400_000), "s": [f"value number {n}" for n in range(400_000)]})
    pd.testing.assert_frame_equal(spark.createDataFrame(expected).toPandas(), expected)
    wide = spark.range(150).select(F.repeat(F.lit("x"), 1_000_000).alias("s")).toArrow()
    assert wide.num_rows == 150 and wide.nbytes > 150_000_000


def test_the_shared_conformance_cases(serve):
    directory = Path(os.environ.get("TENON_SHARED", "absent")) / "conformance"
    if not directory.exists():
        pytest.skip("TENON_SHARED is not set")
    command = [sys.executable, directory / "check.py", "--remote", serve().url, *sorted(directory.glob("*.jsonl"))]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
