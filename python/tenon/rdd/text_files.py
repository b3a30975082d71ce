"""Reads and writes the text files of RDDs.

Workers access local files directly, by Hadoop's splits. The engine lists the files, and reads and writes all others.
"""

from __future__ import annotations

import bz2
import codecs
import gzip
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from pyspark.sql import functions as F

from tenon.rdd.blocks import Records
from tenon.rdd.lineage import Node, Source, create_query_rows

if TYPE_CHECKING:
    from tenon.rdd.base import BaseRDD

# Hadoop's block size for local files, and the factor by which the last split of a file may exceed the others.
_MAX_SPLIT_BYTES = 32 << 20
_LAST_SPLIT_FACTOR = 1.1
_READ_BYTES = 1 << 20
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".zst", ".zstd", ".lz4", ".snappy", ".deflate")


@dataclass(frozen=True)
class _Codec:
    name: str
    suffix: str
    open_file: Callable[..., IO[bytes] | Any]


_CODECS = {
    None: _Codec("none", "", open),
    "org.apache.hadoop.io.compress.GzipCodec": _Codec("gzip", ".gz", gzip.open),
    "org.apache.hadoop.io.compress.BZip2Codec": _Codec("bzip2", ".bz2", bz2.open),
}


@dataclass(frozen=True)
class _Split:
    """Has the lines that start after `start` and up to `end`, and the first line if `start` is 0."""

    path: str
    start: int
    end: int


def get_local_path(path: str) -> str | None:
    """Returns None for the URI of another file system."""
    if path.startswith("file:"):
        return unquote(urlsplit(path).path)
    return None if "://" in path else os.path.abspath(path)


def _split_paths(paths: str) -> list[str]:
    """Splits at the commas that are not inside the braces of a glob."""
    return re.split(r",(?![^{]*\})", paths)


def _list_files(session: Any, paths: str) -> list[str]:
    return [uri for path in _split_paths(paths) for uri in sorted(session.read.text(path).inputFiles())]


def _create_splits(paths: Sequence[str], min_split_count: int) -> Iterator[_Split]:
    sizes = [os.path.getsize(path) for path in paths]
    split_bytes = max(1, min(sum(sizes) // min_split_count, _MAX_SPLIT_BYTES))
    for path, size in zip(paths, sizes, strict=True):
        start = 0
        while size - start > split_bytes * _LAST_SPLIT_FACTOR:
            yield _Split(path, start, start + split_bytes)
            start += split_bytes
        yield _Split(path, start, size)


def _find_next_line(file: IO[bytes], offset: int) -> int:
    """Returns the offset after the first line terminator at or after `offset`, or the size of the file."""
    file.seek(offset)
    while data := file.read(_READ_BYTES):
        if match := re.search(rb"\r\n?|\n", data):
            is_divided_terminator = match[0] == b"\r" and match.end() == len(data) and file.read(1) == b"\n"
            return offset + match.end() + is_divided_terminator
        offset += len(data)
    return offset


def _read_split(split: _Split, decodes: bool) -> Iterator[list[Any]]:
    with open(split.path, "rb") as file:
        offset = _find_next_line(file, split.start) if split.start > 0 else 0
        while offset <= split.end and (end := _find_next_line(file, min(offset + _READ_BYTES, split.end))) > offset:
            file.seek(offset)
            data = file.read(end - offset)
            lines = (data if offset > 0 else data.removeprefix(codecs.BOM_UTF8)).splitlines()
            yield [line.decode(errors="replace") for line in lines] if decodes else lines
            offset = end


def _read_payloads(convert: Callable[[Any], Any], _index: int, batches: Iterator[pa.RecordBatch]) -> Records:
    return (convert(value) for batch in batches for value in batch.column("payload").to_pylist())


def _get_file_index(uris: Sequence[str]) -> Any:
    indices = F.map_from_arrays(F.lit(list(dict.fromkeys(uris))), F.lit(list(range(len(set(uris))))))
    return indices[F.input_file_name()]


def read_text_file(session: Any, paths: str, min_partition_count: int, decodes: bool) -> Node:
    uris = _list_files(session, paths)
    local_paths = [path for path in map(get_local_path, uris) if path and not path.endswith(_COMPRESSED_SUFFIXES)]
    if len(local_paths) == len(uris):
        splits = list(_create_splits(local_paths, min_partition_count))
        return Source(session, len(splits), lambda index, _: chain.from_iterable(_read_split(splits[index], decodes)))
    read = partial(_read_payloads, str if decodes else str.encode)
    lines = session.read.text(_split_paths(paths))
    return create_query_rows(lines, _get_file_index(uris), F.col("value"), len(set(uris)), read)


def read_whole_text_files(session: Any, paths: str, min_partition_count: int, decodes: bool) -> Node:
    uris = list(dict.fromkeys(_list_files(session, paths)))
    if not uris:
        return Source(session, 0, lambda _index, _batches: ())
    partition_count = min(min_partition_count, len(uris))
    names = [f"file:{path}" if (path := get_local_path(uri)) else unquote(uri) for uri in uris]

    def convert(file: dict[str, Any]) -> tuple[Any, Any]:
        pair = names[file["index"]], file["value"]
        return pair if decodes else (pair[0].encode(), pair[1].encode())

    files = session.read.text(_split_paths(paths), wholetext=True).withColumn("index", _get_file_index(uris))
    # An empty file has no row.
    files = session.range(len(uris)).toDF("index").join(files, "index", "left").fillna("")
    partition = F.expr(f"int(index * {partition_count} div {len(uris)})")
    read = partial(_read_payloads, convert)
    return create_query_rows(files.sort("index"), partition, F.struct("index", "value"), partition_count, read)


def _write_partition(directory: str, codec: _Codec, index: int, records: Iterator[Any]) -> Records:
    with codec.open_file(os.path.join(directory, f"part-{index:05}{codec.suffix}"), "wb") as file:
        file.writelines((record if isinstance(record, bytes) else str(record).encode()) + b"\n" for record in records)
    return ()


def save_text_file(rdd: BaseRDD, path: str, codec_class: str | None) -> None:
    """The local directory `path` appears only when all of its files are complete."""
    if codec_class not in _CODECS:
        raise ValueError(f"The `compressionCodecClass` must be one of {list(_CODECS)}, but is {codec_class}.")
    codec = _CODECS[codec_class]
    local_path = get_local_path(path)
    if local_path is None:
        convert_to_text_dataframe(rdd).write.text(path, compression=codec.name)
        return
    output_directory = Path(local_path)
    if output_directory.exists():
        raise FileExistsError(f"Output directory file:{output_directory} already exists.")
    output_directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="_temporary", dir=output_directory.parent) as parent_directory:
        staging_directory = Path(parent_directory, "output")
        staging_directory.mkdir()
        rdd.mapPartitionsWithIndex(partial(_write_partition, str(staging_directory), codec)).collect()
        (staging_directory / "_SUCCESS").touch()
        staging_directory.rename(output_directory)


def convert_to_text_dataframe(rdd: BaseRDD) -> Any:
    """Returns a DataFrame with one string column, which has the text of each record."""
    lines = rdd.map(lambda record: record.decode(errors="replace") if isinstance(record, bytes) else str(record))
    return lines.toDF("string")
