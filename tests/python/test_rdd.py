"""RDDs and SparkContext, against classic PySpark's recorded answers and against plain Python."""

import gzip
import operator
import random
from collections import Counter, defaultdict

import pytest
from pyspark.errors import PythonException

import tenon
from api_cases import read_cases, run_api_case
from conftest import ROOT

CASES = [pytest.param(case, id=case["name"]) for case in read_cases(ROOT / "tests/cases/rdd_programs.jsonl")]
KEYS = [0, 1, 1.0, True, -1, 2.5, 1 << 70, None, "", "a", b"a", (1, "a"), (1.0, "a"), (None, (True,)), frozenset([1])]


@pytest.fixture(scope="module")
def shared_session():
    session = tenon.session({"spark.master": "local[2]"})
    yield session
    session.stop()


@pytest.fixture
def sc(shared_session):
    type(shared_session)._set_default_and_active_session(shared_session)
    return shared_session.sparkContext


@pytest.mark.parametrize("case", CASES)
def test_program_matches_classic_pyspark(shared_session, sc, tmp_path, case):
    assert run_api_case(case, shared_session, tmp_path) == case["expect"]


def group_pairs(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def apply_random_operation(generator, rdd, pairs, other_rdd, other_pairs):
    """Returns the same operation's result on an RDD of (key, integer) pairs and on a list of them."""
    count = generator.randint(1, 5)
    groups, other_groups = group_pairs(pairs), group_pairs(other_pairs)
    sums = [(key, sum(values)) for key, values in groups.items()]
    match generator.randrange(9):
        case 0:
            return rdd.reduceByKey(operator.add, count), sums
        case 1:
            return rdd.groupByKey(count).mapValues(sum), sums
        case 2:
            return rdd.distinct(count), list(set(pairs))
        case 3:
            return rdd.union(other_rdd).coalesce(count), pairs + other_pairs
        case 4:
            joined = [(key, value - other) for key, value in pairs for other in other_groups[key]]
            return rdd.join(other_rdd, count).mapValues(lambda values: values[0] - values[1]), joined
        case 5:
            keys = groups.keys() | other_groups.keys()
            joined = [(key, a + b) for key in keys for a in groups[key] or [0] for b in other_groups[key] or [0]]
            return rdd.fullOuterJoin(other_rdd).mapValues(lambda values: sum(filter(None, values))), joined
        case 6:
            return rdd.subtractByKey(other_rdd), [pair for pair in pairs if pair[0] not in other_groups]
        case 7:
            return rdd.repartition(count).filter(lambda pair: pair[1] % 3).cache(), [p for p in pairs if p[1] % 3]
        case _:
            return rdd.partitionBy(count), pairs


@pytest.mark.parametrize("seed", range(12))
def test_random_lineage_matches_plain_python(sc, seed):
    generator = random.Random(seed)

    def create_input():
        pairs = [(generator.choice(KEYS), generator.randrange(5)) for _ in range(generator.choice([0, 6, 25]))]
        return sc.parallelize(pairs, generator.randint(1, 4)), pairs

    rdd, expected = create_input()
    for _ in range(4):
        rdd, expected = apply_random_operation(generator, rdd, expected, *create_input())
    assert Counter(rdd.collect()) == Counter(expected)
    assert rdd.values().sortBy(operator.neg, numPartitions=3).collect() == sorted(
        (value for _, value in expected), reverse=True
    )


def test_a_partition_beyond_the_worker_memory_spills(spark):
    spark.conf.set("spark.python.worker.memory", "1m")
    pairs = spark.sparkContext.range(0, 60_000, 1, 3).map(lambda x: (x % 20_000, x))
    joined = pairs.join(pairs.reduceByKey(min, 1), 1).collect()
    assert sorted(joined) == sorted((x % 20_000, (x, x % 20_000)) for x in range(60_000))
    # Without a spill, the keys would be in the order of their first occurrence.
    assert [key for key, _ in joined] != sorted(key for key, _ in joined)


def test_narrow_steps_run_in_one_call(sc):
    # A generator cannot be pickled, so it can only pass between the steps of one task.
    generators = sc.range(3).map(lambda x: (y for y in range(x)))
    assert generators.filter(bool).flatMap(lambda generator: generator).collect() == [0, 0, 1]


def test_long_lineages(sc):
    assert sc.union([sc.range(index, index + 1, 1, 1) for index in range(20)]).collect() == list(range(20))
    rdd = sc.parallelize([("a", 1)], 1)
    for _ in range(20):
        rdd = rdd.join(rdd, 1).mapValues(sum)
    assert rdd.collect() == [("a", 1 << 20)]


def test_text_splits_have_each_line_once(sc, tmp_path):
    generator = random.Random(1)
    text = "".join(generator.choices(["a", "é", "\n", "\r", "\r\n"], k=200))
    (tmp_path / "lines").write_bytes(text.encode())
    for split_count in (1, 7, 60):
        assert sc.textFile(str(tmp_path / "lines"), split_count).collect() == text.splitlines()


def test_whole_text_files_include_empty_ones(sc, tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "b %").write_text("text\n")
    expected = [(f"file:{tmp_path}/a", ""), (f"file:{tmp_path}/b %", "text\n")]
    assert sc.wholeTextFiles(str(tmp_path)).collect() == expected


def test_save_as_text_file_is_atomic(sc, tmp_path):
    output_directory = tmp_path / "out"
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        sc.range(0, 4, 1, 2).map(lambda x: 1 / (x - 3)).saveAsTextFile(str(output_directory))
    assert list(tmp_path.iterdir()) == []
    sc.range(0, 2, 1, 1).saveAsTextFile(str(output_directory), "org.apache.hadoop.io.compress.GzipCodec")
    assert gzip.decompress((output_directory / "part-00000.gz").read_bytes()) == b"0\n1\n"
    with pytest.raises(FileExistsError):
        sc.range(1).saveAsTextFile(str(output_directory))


def test_stop_iteration_in_a_function_fails_the_job(sc):
    with pytest.raises(PythonException, match="StopIteration"):
        sc.range(3).map(lambda _: next(iter(()))).collect()


def test_a_failed_task_does_not_update_accumulators(sc):
    total = sc.accumulator(0)
    with pytest.raises(PythonException, match="cannot be accessed inside tasks"):
        sc.range(0, 1, 1, 1).foreach(lambda _: total.add(1) or total.value)
    sc.range(3).foreach(total.add)
    assert total.value == 3


def test_java_objects_and_unsupported_methods_are_named(shared_session, sc):
    for owner, name, advice in [
        (shared_session, "_jvm", "logging"),
        (sc, "_jsc", "spark.conf.set"),
        (shared_session.range(1), "_jdf", "df.explain"),
        (sc, "sequenceFile", "does not support"),
    ]:
        with pytest.raises(AttributeError, match=f"(?s)(?=.*{name}).*{advice}"):
            getattr(owner, name)
