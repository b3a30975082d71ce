"""Reads spark-defaults.conf and `--properties-file`, which have the syntax of Java's properties files."""

import os
import re
from pathlib import Path

_ENTRY = re.compile(r"((?:\\.|[^\\=:\s])*)\s*[=:]?\s*(.*)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_CONTROL_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def _unescape(text: str) -> str:
    def replace(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _CONTROL_ESCAPES.get(match[1], match[1])

    return _ESCAPE.sub(replace, text)


def read_properties(path: Path) -> dict[str, str]:
    """As in Spark, keys that do not start with `spark.` are ignored."""
    properties = {}
    lines = (line.lstrip() for line in path.read_text(encoding="utf-8-sig").splitlines())
    for line in lines:
        if line.startswith(("#", "!")):
            continue
        while (len(line) - len(line.rstrip("\\"))) % 2 == 1:
            line = line[:-1] + next(lines, "")
        if entry := _ENTRY.match(line):
            properties[_unescape(entry[1])] = _unescape(entry[2]).strip(" \t")
    return {key: value for key, value in properties.items() if key.startswith("spark.")}


def read_spark_defaults() -> dict[str, str]:
    if "SPARK_CONF_DIR" in os.environ:
        path = Path(os.environ["SPARK_CONF_DIR"], "spark-defaults.conf")
    elif "SPARK_HOME" in os.environ:
        path = Path(os.environ["SPARK_HOME"], "conf", "spark-defaults.conf")
    else:
        return {}
    return read_properties(path) if path.is_file() else {}
