"""Write options, checked with Arrow's reader. Set SPARK_REFERENCE to the URL of Spark to read the output there too."""

import datetime
import json
import os

import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from conftest import collect_rows, connect

TIMESTAMP_SETTING = "spark.sql.parquet.outputTimestampType"


@pytest.fixture
def session(serve):
    return connect(serve().url)


@pytest.fixture
def readers(spark):
    return [spark, *(connect(url) for url in os.environ.get("SPARK_REFERENCE", "").split())]


def get_part_file(directory):
    (path,) = directory.glob("part-*")
    return path


def test_parquet_codec_precedence(session, tmp_path):
    def write_and_get_codec(**options):
        session.range(100).write.mode("overwrite").options(**options).parquet(str(tmp_path))
        assert pq.read_table(tmp_path, page_checksum_verification=True).num_rows == 100
        path = get_part_file(tmp_path)
        return pq.read_metadata(path).row_group(0).column(0).compression, path.name.split(".", 1)[1]

    assert write_and_get_codec() == ("SNAPPY", "snappy.parquet")
    session.conf.set("spark.sql.parquet.compression.codec", "GZIP")
    assert write_and_get_codec() == ("GZIP", "gz.parquet")
    assert write_and_get_codec(**{"parquet.compression": "ZSTD"}) == ("ZSTD", "zstd.parquet")
    assert write_and_get_codec(**{"parquet.compression": "zstd", "compression": "none"}) == ("UNCOMPRESSED", "parquet")
    assert write_and_get_codec(compression="lz4_raw") == ("LZ4", "lz4raw.parquet")


@pytest.mark.parametrize(
    ("value", "physical_type", "microsecond"),
    [("INT96", "INT96", 1900), ("TIMESTAMP_MILLIS", "INT64", 1000), ("TIMESTAMP_MICROS", "INT64", 1900)],
)
def test_output_timestamp_type(spark, readers, tmp_path, value, physical_type, microsecond):
    rows = spark.range(3000).selectExpr(
        "if(id = 1, NULL, TIMESTAMP '1960-01-01 00:00:00.0019Z' + make_dt_interval(id)) AS t",
        "array(TIMESTAMP '0001-01-03 00:00:00.0019Z') AS nested",
        "TIMESTAMP_NTZ '1960-01-01 00:00:00.0019' AS local",
    )
    rows.write.mode("overwrite").option(TIMESTAMP_SETTING, value).parquet(str(tmp_path))
    assert pq.read_metadata(get_part_file(tmp_path)).schema.column(0).physical_type == physical_type
    for reader in readers:
        first, second, *_ = reader.read.parquet(str(tmp_path)).filter("t IS NULL OR t < '1960-01-04'").collect()
        assert (first.t, second.t) == (datetime.datetime(1960, 1, 1, microsecond=microsecond), None)
        assert first.nested == [datetime.datetime(1, 1, 3, microsecond=microsecond)]
        assert first.local.microsecond == 1900


def test_every_type_is_read_back_by_other_readers(spark, readers, tmp_path):
    rows = spark.range(300).selectExpr(
        *(f"CAST(id % 100 AS {name}) AS c{i}" for i, name in enumerate(["TINYINT", "SHORT", "FLOAT", "BOOLEAN"])),
        *(f"CAST(-id / 4 AS DECIMAL({precision}, 2)) AS d{precision}" for precision in (9, 18, 19, 38)),
        "repeat('é', int(id)) AS s",
        "X'FF00' AS b",
        "date_add(DATE '2020-01-01', int(id)) AS day",
        "make_dt_interval(int(id)) AS duration",
        "map(id, array(struct(nullif(id, 3) AS x))) AS m",
    )
    rows.write.mode("overwrite").parquet(str(tmp_path))
    pq.read_table(tmp_path, page_checksum_verification=True).validate(full=True)
    for reader in readers:
        assert collect_rows(reader.read.parquet(str(tmp_path))) == collect_rows(rows)


@pytest.mark.parametrize("writes_ids", [True, False])
def test_field_ids_and_comments(session, readers, tmp_path, writes_ids):
    metadata = {"comment": "a key", "parquet.field.id": 7}
    session.conf.set("spark.sql.parquet.fieldId.write.enabled", writes_ids)
    session.range(1).select(F.col("id").alias("a", metadata=metadata)).write.mode("overwrite").parquet(str(tmp_path))
    schema = pq.read_schema(get_part_file(tmp_path))
    assert (schema.field(0).metadata or {}).get(b"PARQUET:field_id") == (b"7" if writes_ids else None)
    assert (
        json.loads(schema.metadata[b"org.apache.spark.sql.parquet.row.metadata"])["fields"][0]["metadata"] == metadata
    )
    for reader in readers:
        assert reader.read.parquet(str(tmp_path)).schema["a"].metadata == metadata


@pytest.mark.parametrize(
    "codec", ["gzip", "bzip2", "deflate", "snappy", "lz4", "org.apache.hadoop.io.compress.GzipCodec"]
)
def test_text_codecs(spark, readers, tmp_path, codec):
    rows = spark.range(9000).selectExpr("id", "sha2(string(id), 256) AS s")
    rows.write.mode("overwrite").csv(str(tmp_path), compression=codec, header=True)
    assert get_part_file(tmp_path).suffix != ".csv"
    for reader in readers:
        actual = reader.read.csv(str(tmp_path), "id LONG, s STRING", header=True)
        assert tuple(actual.selectExpr("count(*)", "count_if(s = sha2(string(id), 256))").first()) == (9000, 9000)


def test_zstd_text_has_a_checksum(spark, tmp_path):
    checksum_flag = 0b100
    spark.range(10).write.mode("overwrite").json(str(tmp_path), compression="zstd")
    assert get_part_file(tmp_path).read_bytes()[4] & checksum_flag


def test_partition_directory_names_are_sparks(spark, tmp_path):
    columns = {
        "s": ("'a b+é%{}<>|\"'", "a b+é%25%7B}<>|%22"),
        "e": ("''", "__HIVE_DEFAULT_PARTITION__"),
        "b": ("binary('x/y')", "x%2Fy"),
        "t": ("TIMESTAMP '2020-01-02 08:04:05.120Z'", "2020-01-02 17%3A04%3A05.12"),
        "n": ("TIMESTAMP_NTZ '2020-01-02 03:04:00'", "2020-01-02 03%3A04%3A00"),
        "f": ("1e20", "1.0E20"),
        "d": ("CAST(0.00000001 AS DECIMAL(20, 10))", "0.0000000100"),
        "i": ("INTERVAL '1-2' YEAR TO MONTH", "INTERVAL %271-2%27 YEAR TO MONTH"),
        "u": ("CAST(X'61FF62' AS STRING)", "a\ufffdb"),
    }
    rows = spark.range(1).selectExpr("id", *(f"{sql} AS {name}" for name, (sql, _) in columns.items()))
    writer = rows.write.mode("overwrite").options(timeZone="Asia/Tokyo", extension="tsv", compression="gzip")
    writer.partitionBy(*map(str.upper, columns)).csv(str(tmp_path))
    (path,) = tmp_path.rglob("*.tsv.gz")
    assert path.parent.relative_to(tmp_path).parts == tuple(f"{n.upper()}={text}" for n, (_, text) in columns.items())


def test_row_limit_and_success_marker(spark, tmp_path):
    options = {"maxRecordsPerFile": 4, "mapreduce.fileoutputcommitter.marksuccessfuljobs": False}
    spark.range(10).coalesce(1).write.options(**options).parquet(str(tmp_path / "out"))
    assert [pq.read_metadata(path).num_rows for path in sorted((tmp_path / "out").iterdir())] == [4, 4, 2]


def test_noop_runs_the_query(spark):
    spark.range(3).write.format("noop").mode("overwrite").save()
    with pytest.raises(Exception, match="DIVIDE_BY_ZERO"):
        spark.range(3).selectExpr("1 / id").write.format("noop").mode("append").save()
    with pytest.raises(Exception, match="UNSUPPORTED_DATA_SOURCE_SAVE_MODE"):
        spark.range(3).write.format("noop").save()


@pytest.mark.parametrize(
    ("column", "partition_by", "options", "condition"),
    [
        ("1", ["c"], {"partitionOverwriteMode": "dynamc"}, "INVALID_OPTIONS"),
        ("1", [], {"maxRecordsPerFile": "x"}, "INVALID_OPTIONS"),
        ("1", [], {"compression": "lzo"}, "CODEC_NOT_AVAILABLE"),
        ("1", [], {"parquet.encryption.footer.key": "k"}, "UNSUPPORTED_FEATURE.OPTION"),
        ("1", [], {"parquet.crypto.factory.class": "Factory"}, "UNSUPPORTED_FEATURE.OPTION"),
        ("1", ["c", "C"], {}, "COLUMN_ALREADY_EXISTS"),
        ("1", ["c", "id"], {}, "ALL_PARTITION_COLUMNS_NOT_ALLOWED"),
        ("NULL", ["c"], {}, "INVALID_PARTITION_COLUMN_DATA_TYPE"),
        ("make_interval(1)", [], {}, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"),
        ("struct()", [], {}, "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE"),
        ("CAST(X'61FF' AS STRING)", [], {}, "INVALID_UTF8_STRING"),
        # The size of the second string, 0xA9, would complete the sequence that ends the first.
        ("array(CAST(X'C3' AS STRING), repeat('a', 169))", [], {}, "INVALID_UTF8_STRING"),
    ],
)
def test_a_refused_write_changes_nothing(spark, tmp_path, column, partition_by, options, condition):
    (tmp_path / "table").mkdir()
    (tmp_path / "table/old").touch()
    writer = spark.range(1).selectExpr("id", f"{column} AS c").write.mode("overwrite").options(**options)
    with pytest.raises(Exception, match=condition):
        writer.partitionBy(*partition_by).parquet(str(tmp_path / "table"))
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "table", tmp_path / "table/old"]
