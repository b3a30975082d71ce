"""Reads Delta tables without Tenon: with delta-rs, or from their log."""

import json
import os
import time

import deltalake
import pyarrow as pa


def get_name(path):
    return f"delta.`{path}`"


def query_delta_rs(path, query="SELECT * FROM t", storage_options=None):
    """Returns sorted rows. Unlike `to_pyarrow_table`, delta-rs's query engine applies deletion vectors."""
    table = deltalake.DeltaTable(str(path), storage_options=storage_options)
    result = pa.table(deltalake.QueryBuilder().register("t", table).execute(query).read_all())
    return sorted((tuple(row.values()) for row in result.to_pylist()), key=repr)


def read_actions(path, version, kind):
    lines = (path / f"_delta_log/{version:020}.json").read_text().splitlines()
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def list_data_files(path):
    """Returns the relative paths of the files outside the log."""
    names = (str(file.relative_to(path)) for file in path.rglob("*") if file.is_file())
    return {name for name in names if not name.startswith("_delta_log/")}


def set_age(paths, days):
    modification_time = time.time() - days * 24 * 3600
    for path in paths:
        os.utime(path, (modification_time, modification_time), follow_symlinks=False)


def format_properties(properties):
    items = ", ".join(f"'delta.{key}' = '{value}'" for key, value in properties.items())
    return f"TBLPROPERTIES ({items})" if items else ""


def vacuum_all(spark, path, clauses=""):
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    return spark.sql(f"VACUUM {get_name(path)} RETAIN 0 HOURS {clauses}")
