"""Turns Spark's own golden files, from the `tests` jar of spark-sql, into SQL cases. See tests/cases/README.md."""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

RESULTS = "sql-tests/results/"
JOINS_SETS_AND_SUBQUERIES = r"^(?!udf/|nonansi/|typeCoercion/).*(join|union|intersect|except|subquery)"
ENTRY = re.compile(r"-- !query\n(.*?)\n-- !query schema\n(.*?)\n-- !query output\n(.*?)\n(?=\n\n-- !query\n|\Z)", re.S)
QUERY = re.compile(r"[(\s]*(select|with|values|table|from)\b", re.I)
HARNESS_TABLES = re.compile(r"\b(tenk1|tenk2|onek|testdata|aggtest)\b", re.I)  # Made by Spark's test code, not by SQL.
PRINTED_DIFFERENTLY = re.compile(r":(array<|map<|struct<|binary|interval)")


class Setup:
    """The statements so far. Tenon has no persistent catalog, so tables and views become temporary views."""

    def __init__(self, ansi: bool) -> None:
        self.statements = ["SET TIME ZONE 'America/Los_Angeles'", f"SET spark.sql.ansi.enabled={ansi}"]
        self.tables: dict[str, tuple[str, str]] = {}

    def add(self, sql: str) -> None:
        flags = re.I | re.S
        if view := re.match(
            r"create (?:or replace )?(?:temp\w* )?(?:view|table) (.*?)(?: using \w+)?\s+(as\b.*)", sql, flags
        ):
            self.statements.append(f"CREATE OR REPLACE TEMP VIEW {view[1]} {view[2]}")
        elif table := re.match(r"create table (\w+)\s*\((.*)\)(\s+using \w+)?$", sql, flags):
            self.define_table(table[1], table[2], f"SELECT inline(CAST(array() AS ARRAY<STRUCT<{table[2]}>>))")
        elif (insert := re.match(r"insert into (\w+)\s+(.*)", sql, flags)) and insert[1].lower() in self.tables:
            columns, rows = self.tables[insert[1].lower()]
            inserted_rows = f"SELECT inline(array(CAST(struct(*) AS STRUCT<{columns}>))) FROM ({insert[2]})"
            self.define_table(insert[1], columns, f"{rows} UNION ALL {inserted_rows}")
        elif setting := re.match(r"(?:re)?set\s+(?!var)([\w.]+)", sql, flags):
            self.statements = [s for s in self.statements if "legacy" not in s.lower() or setting[1] not in s]
            self.statements.append(sql)

    def define_table(self, name: str, columns: str, rows: str) -> None:
        self.tables[name.lower()] = (columns, rows)
        self.statements = [s for s in self.statements if not s.startswith(f"CREATE OR REPLACE TEMP VIEW {name} AS")]
        self.statements.append(f"CREATE OR REPLACE TEMP VIEW {name} AS {rows}")


def parse_cases(text: str, ansi: bool) -> Iterator[dict[str, Any]]:
    """A case whose golden text is not what CAST(... AS STRING) gives has no answer, for record_cases.py to fill in."""
    setup = Setup(ansi)
    for index, (sql, schema, output) in enumerate(ENTRY.findall(text)):
        failed = schema == "struct<>" and re.match(r"[\w.]+(Exception|Error)\b", output)
        if HARNESS_TABLES.search(sql):
            continue
        if not QUERY.match(sql):
            if not failed:
                setup.add(sql)
            continue
        case: dict[str, Any] = {"name": f"query {index}", "setup": list(setup.statements), "sql": sql}
        if failed:
            condition = re.search(r'"errorClass" : "(\w+)', output)
            case["expect"] = {"error": condition[1] if condition else failed[0]}
        elif not PRINTED_DIFFERENTLY.search(schema):
            case["expect"] = {"schema": schema, "rows": [line.split("\t") for line in output.split("\n") if output]}
        yield case


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jar", type=Path)
    parser.add_argument("directory", type=Path, help="the output directory, outside the checkout")
    parser.add_argument("--files", default=JOINS_SETS_AND_SUBQUERIES, help="a regular expression for their names")
    args = parser.parse_args()
    args.directory.mkdir(parents=True, exist_ok=True)
    with ZipFile(args.jar) as jar:
        for path in jar.namelist():
            name = path.removeprefix(RESULTS).removesuffix(".sql.out")
            if path == f"{RESULTS}{name}.sql.out" and re.search(args.files, name):
                cases = parse_cases(jar.read(path).decode(errors="replace"), ansi="nonansi" not in name)
                file = args.directory / ("sql_" + re.sub(r"\W", "_", name) + ".jsonl")
                file.write_text("".join(json.dumps(case) + "\n" for case in cases))


if __name__ == "__main__":
    main()
