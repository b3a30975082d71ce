"""The spark-submit options of `tenon run`, and the help of each command."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from conftest import TENON
from tenon.spark_properties import read_properties

PROGRAM = """
from pyspark import SparkConf, SparkContext, SparkFiles
from pyspark.sql import SparkSession
import library

with SparkContext(conf=SparkConf().set("spark.e", "program")) as sc:
    spark = SparkSession(sc)
    assert SparkSession.builder.getOrCreate() is spark
    print(*(sc.getConf().get(f"spark.{key}") for key in "abcde"), sc.appName, sc.defaultParallelism)
    print(spark.conf.get("spark.sql.session.timeZone"))
    print(sc.parallelize(["data.txt", "unpacked/data.txt"]).map(library.read_file).collect())
"""
LIBRARY = """
from pyspark import SparkFiles

def read_file(name):
    return open(SparkFiles.get(name)).read()
"""


def run_tenon(*arguments, cwd=None, **environment):
    environment["PYSPARK_PYTHON"] = sys.executable
    return subprocess.run([TENON, *arguments], capture_output=True, text=True, timeout=300, cwd=cwd, env=environment)


def test_spark_submit_options(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/spark-defaults.conf").write_text("".join(f"spark.{key} defaults\n" for key in "abcde"))
    (tmp_path / "job.conf").write_text("spark.b=file\nspark.c=file\nspark.master local[5]")
    (tmp_path / "job.py").write_text(PROGRAM)
    (tmp_path / "inputs").mkdir()
    (tmp_path / "inputs/data.txt").write_text("text")
    shutil.make_archive(tmp_path / "inputs", "gztar", tmp_path / "inputs")
    with zipfile.ZipFile(tmp_path / "library.zip", "w") as archive:
        archive.writestr("library.py", LIBRARY)
    options = (
        "--master local[3] --deploy-mode client --properties-file job.conf --load-spark-defaults -c spark.c=option "
        "--conf spark.e=option --py-files library.zip --files inputs/*.txt --archives inputs.tar.gz#unpacked "
        "--driver-memory 1g --num-executors 9 --packages org.apache.hadoop:hadoop-aws:3.4.1 "
        "--driver-java-options -Duser.timezone=Asia/Tokyo"
    )
    result = run_tenon("run", *options.split(), "job.py", cwd=tmp_path, SPARK_HOME=str(tmp_path))
    expected = "defaults file option defaults program job.py 3\nAsia/Tokyo\n['text', 'text']\n"
    assert result.stdout == expected, result.stderr


def test_the_first_session_gets_the_current_directory_and_environment(tmp_path):
    (tmp_path / "data.txt").write_text("text")
    (tmp_path / "job.py").write_text(
        "import os\n"
        "from pyspark.sql import SparkSession\n"
        "os.chdir(os.path.dirname(__file__))\n"
        "os.environ['TZ'] = 'Asia/Tokyo'\n"
        "spark = SparkSession.builder.getOrCreate()\n"
        "print(spark.read.text('data.txt').first()[0], spark.conf.get('spark.sql.session.timeZone'))"
    )
    result = run_tenon("run", tmp_path / "job.py")
    assert result.stdout == "text Asia/Tokyo\n", result.stderr


def test_an_rdd_job_prints_no_warnings(tmp_path):
    (tmp_path / "job.py").write_text(
        "from pyspark import SparkContext\nshuffled = SparkContext().range(3).distinct()\nprint(shuffled.count())"
    )
    result = run_tenon("run", tmp_path / "job.py")
    assert (result.stdout, result.stderr) == ("3\n", "")


def test_a_module_runs_with_its_arguments(tmp_path):
    (tmp_path / "test_job.py").write_text(
        "from pyspark.sql import SparkSession\n"
        "def test_count(): assert SparkSession.builder.getOrCreate().range(3).count() == 3\n"
        "def test_deselected(): assert False\n"
    )
    result = run_tenon("run", "--threads", "1", "-m", "pytest", "-q", "-k", "count", cwd=tmp_path)
    assert result.returncode == 0 and "1 passed, 1 deselected" in result.stdout, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--jars a.jar", "--jars is not supported"),
        ("--deploy-mode cluster", "--deploy-mode cluster is not supported"),
        ("--packages org.example:reader:1.0", "--packages org.example:reader:1.0 is not supported"),
        ("--properties-file absent.conf", "No such file or directory: 'absent.conf'"),
    ],
)
def test_an_unusable_option_is_named(options, message):
    result = run_tenon("run", *options.split(), __file__)
    assert result.returncode != 0 and message in result.stderr and "Traceback" not in result.stderr


def test_properties_syntax(tmp_path):
    lines = [
        "# spark.comment 1 \\",
        "  spark.a   x = y  ",
        "spark.b:1,\\",
        "   2",
        r"spark.c\=d=\u00e9\t\\",
        "spark.empty",
        "other.key 1",
    ]
    (tmp_path / "file").write_text("\n".join(lines))
    expected = {"spark.a": "x = y", "spark.b": "1,2", "spark.c=d": "é\t\\", "spark.empty": ""}
    assert read_properties(tmp_path / "file") == expected


@pytest.mark.parametrize("command", ["", "sql", "join", "union", "serve", "run"])
def test_help_ends_with_examples(command):
    result = run_tenon(*command.split(), "--help")
    assert result.returncode == 0 and f"examples:\n  tenon {command}" in result.stdout.lower()
