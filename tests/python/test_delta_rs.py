"""Tenon and delta-rs on the same tables."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

import deltalake
import pyarrow as pa
import pytest
from pyspark.errors import PySparkException

import tenon
from conftest import collect_rows
from delta_support import format_properties, get_name, query_delta_rs, vacuum_all

SCHEMA = "k INT, v INT, s STRING, d DECIMAL(30, 2), day DATE, p STRING"
ARROW_SCHEMA = pa.schema(
    {
        "k": pa.int32(),
        "v": pa.int32(),
        "s": pa.string(),
        "d": pa.decimal128(30, 2),
        "day": pa.date32(),
        "p": pa.string(),
    }
)
KEY_COUNT = 60
# Statistics truncate these strings, and a double cannot tell these decimals apart.
LONG_PREFIX = "é" * 40
DECIMAL_BASE = 10**24
PARTITIONS = ["a", "b c", "50%/x=y", None]


class RandomHistory:
    """Applies each random statement to a table and to a model, a dict of rows by `k`."""

    def __init__(self, spark, path, seed, uses_delta_rs):
        self.spark, self.path, self.table = spark, path, get_name(path)
        self.random = random.Random(seed)
        self.rows = {}
        self.restorable_versions = {}
        self.steps = [self.insert, self.merge, self.merge, self.update, self.delete, self.overwrite_partition]
        self.steps += [self.optimize, self.restore, self.vacuum]
        if uses_delta_rs:
            self.steps += [self.append_in_delta_rs, self.delete_in_delta_rs, self.checkpoint_in_delta_rs]

    def make_rows(self, keys):
        return {
            key: (
                key,
                self.random.choice([None, *range(9)]),
                LONG_PREFIX + self.random.choice("abc"),
                Decimal(DECIMAL_BASE + self.random.randrange(9)),
                date(2020, 1, 1) + timedelta(key),
                self.random.choice(PARTITIONS),
            )
            for key in keys
        }

    def make_new_rows(self):
        return self.make_rows(key for key in self.random.sample(range(KEY_COUNT), 20) if key not in self.rows)

    def register_source(self, rows):
        self.spark.createDataFrame(list(rows.values()), SCHEMA).createOrReplaceTempView("source")

    def choose_predicate(self):
        """Returns SQL and the same test in Python. Each predicate on `v` or `p` is NULL for some rows."""
        bound, suffix = self.random.randrange(9), self.random.choice("abc")
        return self.random.choice(
            [
                (f"v > {bound}", lambda row: row[1] is not None and row[1] > bound),
                (f"NOT (v <> {bound})", lambda row: row[1] == bound),
                (f"k % 9 = {bound}", lambda row: row[0] % 9 == bound),
                (f"s = '{LONG_PREFIX}{suffix}'", lambda row: row[2] == LONG_PREFIX + suffix),
                (f"d = CAST('{DECIMAL_BASE + bound}' AS DECIMAL(30, 2))", lambda row: row[3] == DECIMAL_BASE + bound),
                (f"day < DATE '2020-01-0{bound + 1}'", lambda row: row[0] < bound),
                ("p = '50%/x=y' AND v IS NULL", lambda row: row[5] == "50%/x=y" and row[1] is None),
                (f"p IS NULL AND k > {bound * 6}", lambda row: row[5] is None and row[0] > bound * 6),
            ]
        )

    def remove_rows(self, matches):
        self.rows = {key: row for key, row in self.rows.items() if not matches(row)}

    def insert(self):
        rows = self.make_new_rows()
        self.register_source(rows)
        self.spark.sql(f"INSERT INTO {self.table} SELECT * FROM source")
        self.rows |= rows

    def merge(self):
        rows = self.make_rows(self.random.sample(range(KEY_COUNT), 20))
        self.register_source(rows)
        self.spark.sql(
            f"MERGE INTO {self.table} t USING source s ON t.k = s.k WHEN MATCHED AND s.v < 2 THEN DELETE "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * "
            "WHEN NOT MATCHED BY SOURCE AND t.v = 8 THEN DELETE"
        )
        deleted_keys = {key for key, row in rows.items() if key in self.rows and row[1] in (0, 1)}
        self.remove_rows(lambda row: row[1] == 8)
        self.rows |= rows
        self.remove_rows(lambda row: row[0] in deleted_keys)

    def update(self):
        condition, matches = self.choose_predicate()
        self.spark.sql(f"UPDATE {self.table} SET v = k % 7, p = 'a' WHERE {condition}")
        self.rows |= {key: (key, key % 7, *row[2:5], "a") for key, row in self.rows.items() if matches(row)}

    def delete(self):
        condition, matches = self.choose_predicate()
        self.spark.sql(f"DELETE FROM {self.table} WHERE {condition}")
        self.remove_rows(matches)

    def overwrite_partition(self):
        rows = {key: row for key, row in self.make_new_rows().items() if row[5] == "b c"}
        self.register_source(rows)
        self.spark.sql(f"INSERT INTO {self.table} REPLACE WHERE p = 'b c' SELECT * FROM source")
        self.remove_rows(lambda row: row[5] == "b c")
        self.rows |= rows

    def optimize(self):
        statements = ["OPTIMIZE {}", "OPTIMIZE {} ZORDER BY (v, s)", "REORG TABLE {} APPLY (PURGE)"]
        self.spark.sql(self.random.choice(statements).format(self.table))

    def restore(self):
        if self.restorable_versions:
            version, rows = self.random.choice(list(self.restorable_versions.items()))
            self.spark.sql(f"RESTORE {self.table} VERSION AS OF {version}")
            self.rows = dict(rows)

    def vacuum(self):
        vacuum_all(self.spark, self.path)
        self.restorable_versions.clear()

    def append_in_delta_rs(self):
        rows = self.make_new_rows()
        records = [dict(zip(ARROW_SCHEMA.names, row, strict=True)) for row in rows.values()]
        deltalake.write_deltalake(self.path, pa.Table.from_pylist(records, ARROW_SCHEMA), mode="append")
        self.rows |= rows

    def delete_in_delta_rs(self):
        deltalake.DeltaTable(self.path).delete("v = 3")
        self.remove_rows(lambda row: row[1] == 3)

    def checkpoint_in_delta_rs(self):
        deltalake.DeltaTable(self.path).create_checkpoint()

    def run_step(self):
        step = self.random.choice(self.steps)
        step()
        self.restorable_versions[deltalake.DeltaTable(self.path).version()] = dict(self.rows)
        for condition, matches in [("true", bool), self.choose_predicate()]:
            expected = sorted(filter(matches, self.rows.values()), key=repr)
            assert collect_rows(self.spark.table(self.table).where(condition)) == expected, (step, condition)
            assert query_delta_rs(self.path, f"SELECT * FROM t WHERE {condition}") == expected, (step, condition)


@pytest.mark.parametrize(
    ("seed", "layout", "properties"),
    [
        (1, "", {}),
        (2, "PARTITIONED BY (p)", {"enableChangeDataFeed": "true"}),
        (3, "", {"enableDeletionVectors": "true", "checkpointPolicy": "v2"}),
        (4, "PARTITIONED BY (p)", {"enableDeletionVectors": "true", "columnMapping.mode": "name"}),
    ],
)
def test_random_statements_agree_with_a_model(spark, tmp_path, seed, layout, properties):
    clauses = f"{layout} {format_properties(properties | {'checkpointInterval': 3})}"
    spark.sql(f"CREATE TABLE {get_name(tmp_path)} ({SCHEMA}) USING delta {clauses}")
    history = RandomHistory(spark, tmp_path, seed, uses_delta_rs="enableDeletionVectors" not in properties)
    history.insert()
    for _ in range(25):
        history.run_step()


def run_until_committed(spark, statement):
    while True:
        try:
            return spark.sql(statement)
        except PySparkException as error:
            if not error.getCondition().startswith("DELTA_CONCURRENT_"):
                raise


def test_concurrent_writers_lose_nothing(spark, tmp_path):
    table, commit_count = get_name(tmp_path), 8
    spark.sql(f"CREATE TABLE {table} USING delta TBLPROPERTIES ('delta.checkpointInterval' = 5) AS SELECT -1L k, 0L v")

    def run_in_tenon(template):
        session = tenon.session()
        for i in range(commit_count):
            run_until_committed(session, template.format(table=table, i=i))

    def append_in_delta_rs():
        keys = list(range(commit_count, 2 * commit_count))
        while keys:
            # delta-rs reports a conflict between its append and any concurrent removal.
            with suppress(deltalake.exceptions.CommitFailedError):
                deltalake.write_deltalake(tmp_path, pa.table({"k": [keys[-1]], "v": [1]}), mode="append")
                keys.pop()

    templates = [
        "INSERT INTO {table} VALUES ({i}, 1)",
        "UPDATE {table} SET v = v + 1 WHERE k = -1",
        "MERGE INTO {table} USING (SELECT -1 AS key) ON k = key WHEN MATCHED THEN UPDATE SET v = v + 1",
        "OPTIMIZE {table}",
    ]
    with ThreadPoolExecutor(len(templates) + 1) as executor:
        futures = [executor.submit(append_in_delta_rs), *(executor.submit(run_in_tenon, text) for text in templates)]
    for future in futures:
        future.result()
    expected = sorted([(-1, 2 * commit_count), *((key, 1) for key in range(2 * commit_count))], key=repr)
    assert collect_rows(spark.table(table)) == query_delta_rs(tmp_path) == expected


def test_a_table_on_s3(s3):
    spark = tenon.session(s3)
    path = "s3://data/delta table"
    table = get_name(path)
    properties = format_properties({"enableDeletionVectors": "true", "checkpointInterval": 2})
    spark.sql(f"CREATE TABLE {table} (id BIGINT, p STRING) USING delta PARTITIONED BY (p) {properties}")
    with ThreadPoolExecutor(3) as executor:
        statement = f"INSERT INTO {table} SELECT id, 'a b%' FROM range({{}}, 12, 3)"
        list(executor.map(lambda start: spark.sql(statement.format(start)), range(3)))
    spark.sql(f"DELETE FROM {table} WHERE id = 0")
    spark.sql(f"OPTIMIZE {table}")
    spark.sql(f"MERGE INTO {table} t USING range(2) s ON t.id = s.id WHEN MATCHED THEN DELETE")
    assert vacuum_all(spark, path, "DRY RUN").count() == 4
    vacuum_all(spark, path)
    assert vacuum_all(spark, path, "DRY RUN").count() == 0
    names = {"endpoint": "endpoint", "region": "endpoint.region", "access_key_id": "access.key"}
    options = {key: s3[f"spark.hadoop.fs.s3a.{name}"] for key, name in names.items()}
    options |= {"secret_access_key": s3["spark.hadoop.fs.s3a.secret.key"], "allow_http": "true"}
    expected = sorted(((i, "a b%") for i in range(2, 12)), key=repr)
    assert collect_rows(spark.table(table)) == query_delta_rs(path, storage_options=options) == expected
