"""Shredded variants, and files for old readers. Set SPARK_REFERENCE to the URL of Spark to read them there too."""

import datetime
import json
import os
import random
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql.types import VariantVal

from conftest import connect

NO_KEYS = b"\x01\x00\x00"


@pytest.fixture(scope="module")
def references():
    return [connect(url) for url in os.environ.get("SPARK_REFERENCE", "").split()]


@pytest.fixture
def configure(spark):
    keys = []

    def set_value(key, value):
        keys.append(key)
        spark.conf.set(key, value)

    yield set_value
    for key in keys:
        spark.conf.unset(key)


def shred(typed_value):
    return pa.struct([("value", pa.binary()), ("typed_value", typed_value)])


def write_variants(path, typed_value, rows):
    variant = pa.struct([pa.field("metadata", pa.binary(), nullable=False), *shred(typed_value)])
    pq.write_table(pa.table({"v": pa.array(rows, variant)}), path, store_schema=False)
    return str(path)


def select_strings(dataframe, *expressions):
    return [tuple(row) for row in dataframe.selectExpr(*(f"string({text})" for text in expressions)).collect()]


def test_shredded_variants(spark, references, tmp_path):
    remainder = VariantVal.parseJson('{"rest": {"x": 1}}')
    fields = pa.struct(
        [
            ("a", shred(pa.int32())),
            ("A", shred(pa.decimal128(5, 2))),
            ("list", shred(pa.list_(shred(pa.string())))),
            ("object", shred(pa.struct([("day", shred(pa.date32()))]))),
        ]
    )
    absent = {name: {} for name in fields.names}
    first = {
        "a": {"typed_value": 1},
        "A": {"typed_value": Decimal("1.50")},
        "list": {"typed_value": [{"typed_value": "x"}, {"value": b"\x00"}]},
        "object": {"typed_value": {"day": {"typed_value": datetime.date(2020, 1, 2)}}},
    }
    rows = [
        {"metadata": remainder.metadata, "value": remainder.value, "typed_value": first},
        {"metadata": NO_KEYS, "typed_value": absent | {"a": {"value": b"\x05y"}, "object": {"value": b"\x04"}}},
        {"metadata": NO_KEYS, "value": b"\x0c\x07"},
        None,
    ]
    path = write_variants(tmp_path / "t.parquet", fields, rows)
    for reader in [spark, *references]:
        table = reader.read.schema("v variant").parquet(path)
        assert select_strings(table, "to_json(v)") == [
            ('{"A":1.5,"a":1,"list":["x",null],"object":{"day":"2020-01-02"},"rest":{"x":1}}',),
            ('{"a":"y","object":true}',),
            ("7",),
            (None,),
        ]
        nothing = [(None, None)] * 2
        assert select_strings(table, "v:a", "v:object.day") == [("1", "2020-01-02"), ("y", None), *nothing]
        assert select_strings(table, "v:list[0]", "v:rest.x") == [("x", "1"), (None, None), *nothing]
        assert select_strings(table, "v:rest", "v:other") == [('{"x":1}', None), (None, None), *nothing]


def test_shredded_uuid(spark, tmp_path):
    value = uuid.UUID(int=0x1234)
    path = write_variants(tmp_path / "t.parquet", pa.binary(16), [{"metadata": NO_KEYS, "typed_value": value.bytes}])
    table = spark.read.schema("v variant").parquet(path)
    assert select_strings(table, "v", "schema_of_variant(v)") == [(str(value), "UUID")]


@pytest.mark.parametrize(
    ("typed_value", "row", "message"),
    [
        (pa.struct([("a", pa.int32())]), {"typed_value": {"a": 1}}, "INVALID_VARIANT_SHREDDING_SCHEMA"),
        (pa.struct([("a", shred(pa.int32()))]), {"value": b"\x04", "typed_value": {"a": {}}}, "is not an object"),
    ],
)
def test_invalid_shredding(spark, tmp_path, typed_value, row, message):
    path = write_variants(tmp_path / "t.parquet", typed_value, [{"metadata": NO_KEYS} | row])
    with pytest.raises(Exception, match=message):
        spark.read.schema("v variant").parquet(path).collect()


def test_variants_are_written_with_their_logical_type(spark, references, tmp_path):
    spark.range(1).selectExpr("""parse_json('{"a": [1]}') AS v""").write.mode("overwrite").parquet(str(tmp_path))
    (path,) = tmp_path.glob("part-*")
    assert "v (Variant(1))" in str(pq.read_metadata(path).schema)
    for reader in references:
        assert select_strings(reader.read.parquet(str(tmp_path)), "v") == [('{"a":[1]}',)]


def get_typed_columns(directory):
    (path,) = directory.glob("part-*")
    columns = pq.read_metadata(path).schema
    return {
        column.path.replace(".typed_value", ""): column.physical_type
        for column in columns
        if column.name == "typed_value"
    }


def test_common_paths_are_shredded(spark, references, configure, tmp_path):
    text = """format_string('{"id": %d, "tags": ["a"], "mixed": %s, "k%d": 1}', id, if(id = 3, 'true', '1'), id)"""
    rows = spark.range(20).selectExpr(f"named_struct('v', parse_json({text})) AS s", "array(parse_json('1')) AS a")
    rows.write.parquet(str(tmp_path / "shredded"))
    assert get_typed_columns(tmp_path / "shredded") == {"s.v.id": "INT64", "s.v.tags.list.element": "BYTE_ARRAY"}
    for reader in [spark, *references]:
        table = reader.read.parquet(str(tmp_path / "shredded"))
        assert select_strings(table, "s.v", "a") == select_strings(rows, "s.v", "a")

    configure("spark.sql.variant.shredding.maxSchemaWidth", 3)
    rows.write.parquet(str(tmp_path / "narrow"))
    assert get_typed_columns(tmp_path / "narrow") == {"s.v.id": "INT64"}
    configure("spark.sql.variant.writeShredding.enabled", False)
    rows.write.parquet(str(tmp_path / "plain"))
    assert get_typed_columns(tmp_path / "plain") == {}


def generate_json_value(generator, shape, depth, noise):
    """Values of one `shape` have the same types and keys, except with the probability `noise`."""
    choices = random.Random(generator.random() if generator.random() < noise else shape)
    kind = choices.choice(["object"] * depth * 3 + ["array"] * depth + ["long", "decimal", "string", "other"])
    if kind == "object":
        keys = [key for key in choices.sample(["a", "A", "b.c", "", "é", "value"], 4) if generator.random() < 0.8]
        return {key: generate_json_value(generator, f"{shape}.{key}", depth - 1, noise) for key in keys}
    if kind == "array":
        return [generate_json_value(generator, f"{shape}[]", depth - 1, noise) for _ in range(generator.randrange(4))]
    scalars = {
        "long": [0, -7, 2**40, 2**63 - 1],
        "decimal": [1, 2.5, -0.125, choices.choice([3, 10**25])],
        "string": ["", "é", "x" * 70],
        "other": [choices.choice([True, 1.5e300])],
    }
    return generator.choice([None, *scalars[kind]])


@pytest.mark.parametrize("seed", range(4))
def test_shredding_preserves_random_values(spark, references, tmp_path, seed):
    generator = random.Random(seed)
    texts = [json.dumps(generate_json_value(generator, str(seed), 3, noise)) for noise in [0] * 40 + [0.2] * 200]
    source = spark.createDataFrame([(text,) for text in [None, *texts]], "text string")
    # The schema is inferred from the first 4,096 rows, which are the uniform values.
    repeated = source.limit(41).selectExpr("text", "explode(sequence(1, 100))").select("text")
    repeated.union(source).selectExpr("text", "parse_json(text) AS v").write.parquet(str(tmp_path / "t"))
    assert get_typed_columns(tmp_path / "t")
    for reader in [spark, *references]:
        table = reader.read.parquet(str(tmp_path / "t"))
        assert table.count() == 4341
        assert table.filter("NOT (to_json(v) <=> to_json(parse_json(text)))").collect() == []


def test_shredding_of_other_types_and_null_structs(spark, references, tmp_path):
    fields = "'d', DATE '2020-01-02', 't', timestamp_micros(id), 'n', TIMESTAMP_NTZ '1999-01-01 10:00:00'"
    variant = f"to_variant_object(named_struct({fields}, 'f', float(id / 2), 'b', X'FF'))"
    rows = spark.range(4).selectExpr(f"if(id = 1, NULL, named_struct('v', if(id = 2, NULL, {variant}))) AS s")
    rows.write.parquet(str(tmp_path / "t"))
    assert len(get_typed_columns(tmp_path / "t")) == 5
    expressions = "isnull(s)", "to_json(s.v)", "schema_of_variant(s.v)"
    for reader in [spark, *references]:
        assert select_strings(reader.read.parquet(str(tmp_path / "t")), *expressions) == select_strings(
            rows, *expressions
        )


@pytest.mark.parametrize("prefix", ["spark.sql.parquet.", "spark.sql.legacy.parquet."])
@pytest.mark.parametrize("timestamp_type", [None, "TIMESTAMP_MICROS"])
def test_legacy_rebase(spark, references, configure, tmp_path, prefix, timestamp_type):
    configure("spark.sql.session.timeZone", "America/Los_Angeles")
    configure(prefix + "datetimeRebaseModeInWrite", "LEGACY")
    configure(prefix + "int96RebaseModeInWrite", "LEGACY")
    if timestamp_type:
        configure("spark.sql.parquet.outputTimestampType", timestamp_type)
    days = ["0001-01-01", "1000-03-01", "1582-10-04", "1582-10-15", "1850-06-01", "2020-01-01"]
    rows = spark.createDataFrame([(day,) for day in days], "day string").selectExpr(
        "date(day) AS d", "array(timestamp(day || ' 23:59:59.5')) AS t"
    )
    rows.write.mode("overwrite").parquet(str(tmp_path))
    (path,) = tmp_path.glob("part-*")
    # 1582-10-04 of the Julian calendar is the day before 1582-10-15.
    assert pq.read_table(path, columns=["d"])["d"][2].as_py() == datetime.date(1582, 10, 14)
    assert pq.read_metadata(path).schema.column(1).physical_type == ("INT64" if timestamp_type else "INT96")
    expressions = ("d", "unix_micros(t[0])")
    for reader in [spark, *references]:
        assert select_strings(reader.read.parquet(str(tmp_path)), *expressions) == select_strings(rows, *expressions)


@pytest.mark.parametrize(
    ("setting", "ancient", "modern"),
    [
        ("datetimeRebaseModeInWrite", "DATE '1582-10-14'", "DATE '1582-10-15'"),
        ("int96RebaseModeInWrite", "TIMESTAMP '1899-12-31 23:59:59Z'", "TIMESTAMP '1900-01-01 00:00:00Z'"),
    ],
)
def test_rebase_exception(spark, configure, tmp_path, setting, ancient, modern):
    configure("spark.sql.parquet." + setting, "EXCEPTION")
    spark.sql(f"SELECT {modern} AS value").write.parquet(str(tmp_path / "modern"))
    with pytest.raises(Exception, match="WRITE_ANCIENT_DATETIME"):
        spark.sql(f"SELECT {ancient} AS value").write.parquet(str(tmp_path / "ancient"))


def test_legacy_format(spark, references, configure, tmp_path):
    configure("spark.sql.parquet.writeLegacyFormat", "true")
    rows = spark.range(-300, 300).selectExpr(
        "(id / 4)::decimal(5, 2) AS d", "array(id::decimal(12, 0), NULL) AS l", "map(id % 2, array(struct(id))) AS m"
    )
    rows.write.mode("overwrite").parquet(str(tmp_path))
    (path,) = tmp_path.glob("part-*")
    columns = list(pq.read_metadata(path).schema)[:2]
    assert [(column.path, column.length) for column in columns] == [("d", 3), ("l.bag.array", 6)]
    for reader in [spark, *references]:
        assert reader.read.parquet(str(tmp_path)).filter("d < -1").collect() == rows.filter("d < -1").collect()


def test_int96_settings(spark, configure, tmp_path):
    path = str(tmp_path / "t.parquet")
    pq.write_table(pa.table({"t": [datetime.datetime(2020, 7, 1, 12)]}), path, use_deprecated_int96_timestamps=True)
    configure("spark.sql.session.timeZone", "America/Los_Angeles")
    assert select_strings(spark.read.parquet(path), "t") == [("2020-07-01 05:00:00",)]
    configure("spark.sql.parquet.int96TimestampConversion", "true")
    assert select_strings(spark.read.parquet(path), "t") == [("2020-07-01 12:00:00",)]
    configure("spark.sql.parquet.int96AsTimestamp", "false")
    with pytest.raises(Exception, match="INT96"):
        spark.read.parquet(path).collect()
