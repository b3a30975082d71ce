"""Writes seeded random file reads and JSON function calls as API cases with no answers. See tests/cases/README.md."""

import argparse
import base64
import json
import random
from collections.abc import Callable
from typing import Any

Case = dict[str, Any]

PARTITION_VALUES = [
    ["1", "2", "007", "-3", "+4"],
    ["1", "3000000000", "9007199254740993"],
    ["1", "1.5", "2e-3", "1.", "NaN", "-Infinity", "1d", "2f"],
    ["5", "12345678901234567890123", "1e5", "3000000000"],
    ["2024-02-29", "1999-12-31", "2024-02-29 01%3A02%3A03", "2024-02-29 01%3A02%3A03.4"],
    ["2024-2-9", "2024-02-30", "2024-02", "2024-02-29T01%3A02%3A03", "2024-02-29 01%3A02%3A03.45", "20240229"],
    ["a", "a b", "a%2Fb", "a+b", "100%", "%zz", "true", "nan", "inf", "é", "a=b", "%31"],
]
FILE_NAMES = ["a.txt", "b.txt", "c.log", "d e.txt", "é.txt", "_x=1.txt", "_a.txt", ".a.txt", "a.txt._COPYING_"]
DIRECTORY_NAMES = ["sub", "other", "_temporary", ".hidden"]
GLOBS = ["*", "*/*", "p=*", "p=*/*.txt", "*.{txt,log}", "{sub,other}", "[a-b].txt", "[!a].*", "?.txt", "*/q=*"]
NAME_GLOBS = ["*.txt", "{a,b}.*", "[^a]*", "?.txt", "*.{log,t{x,y}t}", "a\\.txt", "*"]

# The Arrow type of a Parquet column, and two values of it.
PARQUET_COLUMNS = {
    "pa.bool_()": "True, False",
    "pa.int8()": "-128, 7",
    "pa.int16()": "-100, 7",
    "pa.int32()": "-100, 7",
    "pa.int64()": "-100, 9007199254740993",
    "pa.uint8()": "0, 100",
    "pa.uint16()": "0, 100",
    "pa.uint32()": "0, 100",
    "pa.uint64()": "0, 100",
    "pa.float32()": "0.1, -2.5",
    "pa.float64()": "0.1, -2.5",
    "pa.decimal128(5, 2)": "Decimal('1.25'), Decimal('-999.99')",
    "pa.decimal128(12, 0)": "Decimal(1), Decimal(-999999999999)",
    "pa.decimal128(25, 3)": "Decimal('1.25'), Decimal('-7')",
    "pa.string()": "'a', 'é'",
    "pa.large_string()": "'a', ''",
    "pa.dictionary(pa.int32(), pa.string())": "'a', 'b'",
    "pa.binary()": "b'a', b'12'",
    "pa.binary(2)": "b'ab', b'12'",
    "pa.date32()": "0, 100",
    "pa.timestamp('ms')": "-1, 1700000000123",
    "pa.timestamp('us')": "-1, 1700000000123456",
    "pa.timestamp('ms', 'UTC')": "-1, 1700000000123",
    "pa.timestamp('us', 'UTC')": "-1, 1700000000123456",
    "pa.duration('ms')": "5, -7",
    "pa.null()": "None, None",
}
SPARK_TYPES = {
    "number": ["tinyint", "smallint", "int", "bigint", "float", "double", "date", "interval year to month"],
    "decimal": ["decimal(5,2)", "decimal(6,3)", "decimal(9,0)", "decimal(12,2)", "decimal(20,0)", "decimal(30,5)"],
    "text": ["string", "binary"],
    "time": ["date", "timestamp", "timestamp_ntz", "bigint", "interval day to second"],
}
PARQUET_SETTINGS = ["binaryAsString=true", "inferTimestampNTZ.enabled=false"]

JSON_SCALARS = {
    "boolean": ["true", "false", '"true"', "True", "tru"],
    "int": ["0", "-0", "7", "-2147483648", "2147483648", "1.0", '"7"', "007", "+1", "1e2"],
    "bigint": ["1", "-9223372036854775808", "9223372036854775808", "9007199254740993", '""'],
    "double": [
        "1.5", "1e2", "1.50", "-0.0", "1e999", "NaN", "-Infinity", "+INF", '"NaN"', '"inf"', '"1.5"', "1.", ".5",
    ],
    "decimal(7,2)": ["1.005", "99999.995", "12", '"1,234.5"', '"1.234,5"', '"1e2"', '"x"', "1E+2"],
    "string": [
        '"a"', '""', '"é😀"', "'b \"c\"'", '"\\u00e9\\ud83d\\ude00"', '"\\ud83d"', '"x\\ude00y"', '"\\q"', '"\\\'"',
        '"a\tb"', '"\\n\\/"', '"\\u12"', '"\\u0001"',
    ],
    "binary": ['"YQ=="', '"YQ"', '"YWJj"', '"!"', '""'],
    "date": ['"2024-02-29"', '"2024-2-9"', '"2024-02-30"', '"2024-02-29T01:02:03"', '"29/02/2024"', '"12"', "5"],
    "timestamp": [
        '"2024-02-29T01:02:03.456789Z"', '"2024-02-29 01:02:03"', '"2024-02-29T01:02:03+05:30"', '"2024-02-29"',
        '"29/02/2024 01:02"', "1700000000",
    ],
    "timestamp_ntz": ['"2024-02-29T01:02:03.4"', '"2024-02-29T01:02:03Z"', '"2024-02-29"', "1"],
}  # fmt: skip
JSON_READ_OPTIONS = {
    "allowBackslashEscapingAnyCharacter": "true",
    "allowComments": "true",
    "allowNonNumericNumbers": "false",
    "allowNumericLeadingZeros": "true",
    "allowSingleQuotes": "false",
    "allowUnquotedControlChars": "true",
    "allowUnquotedFieldNames": "true",
    "dateFormat": "dd/MM/yyyy",
    "dropFieldIfAllNull": "true",
    "inferTimestamp": "true",
    "locale": "de-DE",
    "prefersDecimal": "true",
    "primitivesAsString": "true",
    "timeZone": "Asia/Tokyo",
}
JSON_WRITE_OPTIONS = {
    "dateFormat": "dd/MM/yyyy",
    "ignoreNullFields": "false",
    "pretty": "true",
    "sortKeys": "true",
    "timeZone": "America/Chicago",
    "timestampFormat": "yyyy/MM/dd HH:mm",
    "writeNonAsciiCharacterAsCodePoint": "true",
}
SQL_SCALARS = [
    "1", "int(NULL)", "1.50", "0.00000001", "1e10", "float(0.1)", "double('NaN')", "true", "'a\"\\n/\\u0001'", "'é😀'",
    "string(X'61FF')", "X'6162'", "DATE '2024-02-29'", "TIMESTAMP '1850-06-01 12:00:00.123456'",
    "TIMESTAMP_NTZ '2024-02-29 01:02:03.456789'", "INTERVAL '1-2' YEAR TO MONTH", "INTERVAL '1 02' DAY TO HOUR",
]  # fmt: skip
JSON_PATH_STEPS = [".a", ".a", ".b", "['a']", "[0]", "[1]", "[*]", "[*]", ".*"]
DOCUMENTS_PER_QUERY = 40


def quote_sql(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def format_sql_map(options: dict[str, str]) -> str:
    entries = (options or {"mode": "PERMISSIVE"}).items()
    return "map(" + ", ".join(quote_sql(text) for entry in entries for text in entry) + ")"


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def is_drawn(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick_options(self, options: dict[str, str], max_count: int) -> dict[str, str]:
        return dict(self.random.sample(sorted(options.items()), self.random.randint(0, max_count)))

    def make_directory(self, values_by_column: dict[str, list[str]]) -> str:
        names = []
        for column, values in values_by_column.items():
            value = "__HIVE_DEFAULT_PARTITION__" if self.is_drawn(0.08) else self.pick(values)
            names.append(f"{column.upper() if self.is_drawn(0.02) else column}={value}")
        if self.is_drawn(0.06):
            names = names[:-1]
        if self.is_drawn(0.2):
            names.insert(len(names) if self.is_drawn(0.8) else 0, self.pick(DIRECTORY_NAMES))
        return "".join(f"{name}/" for name in names)

    def make_layout_case(self) -> Case:
        columns = self.pick([[], ["p"], ["p"], ["p"], ["p", "q"], ["_p"]])
        values_by_column = {column: self.pick(PARTITION_VALUES) for column in columns}
        files = {}
        for index in range(self.random.randint(2, 6)):
            name = self.pick(FILE_NAMES if self.is_drawn(0.5) else FILE_NAMES[:2])
            files[f"t/{self.make_directory(values_by_column)}{name}"] = "" if self.is_drawn(0.08) else f"{index}\n"
        choices = [
            "t",
            "t",
            "t",
            f"t/{self.pick(GLOBS)}",
            self.pick(list(files)),
            self.pick(list(files)).rpartition("/")[0],
        ]
        paths = [self.pick(choices) for _ in range(2 if self.is_drawn(0.2) else 1)]
        options = {"recursiveFileLookup": "true", "ignoreInvalidPartitionPaths": "true"}
        options = self.pick_options(options | {"pathGlobFilter": self.pick(NAME_GLOBS)}, 1)
        reader = f"spark.read.options(**{options!r})"
        if self.is_drawn(0.25):
            reader += ".option('basePath', directory + '/t')"
        if columns == ["p"] and self.is_drawn(0.2):
            reader += (
                f".schema('{self.pick(['P', 'p'])} {self.pick(['string', 'double', 'bigint', 'date'])}, value string')"
            )
        setup = ["SET spark.sql.sources.partitionColumnTypeInference.enabled=false"] if self.is_drawn(0.08) else []
        program = f"result = {reader}.text([directory + '/' + path for path in {paths!r}])"
        return {"setup": setup, "files": files, "python": program}

    def make_parquet_case(self) -> Case:
        arrow_type = self.pick(list(PARQUET_COLUMNS))
        families = ["number", "decimal"]
        if "string" in arrow_type or "binary" in arrow_type:
            families = ["text"]
        elif any(name in arrow_type for name in ("date", "timestamp", "duration")):
            families = ["time"]
        spark_type = self.pick(SPARK_TYPES[self.pick(families if self.is_drawn(0.9) else list(SPARK_TYPES))])
        array = f"pa.array([{PARQUET_COLUMNS[arrow_type]}, None], {arrow_type})"
        array, spark_type = self.pick(
            [
                (array, spark_type),
                (array, spark_type),
                (f"pa.ListArray.from_arrays([0, 1, 3], {array})", f"array<{spark_type}>"),
                (f"pa.StructArray.from_arrays([{array}], ['f'])", f"struct<g: int, F: {spark_type}>"),
            ]
        )
        options = self.pick_options({"store_decimal_as_integer": "True", "use_deprecated_int96_timestamps": "True"}, 2)
        arguments = "".join(f", {name}={value}" for name, value in options.items())
        reader = "spark.read" if self.is_drawn(0.15) else f"spark.read.schema('v {spark_type}')"
        program = [
            "import pyarrow as pa, pyarrow.parquet as pq",
            "from decimal import Decimal",
            f"pq.write_table(pa.table({{'v': {array}}}), directory + '/t.parquet'{arguments})",
            f"result = {reader}.parquet(directory)",
        ]
        setup = [f"SET spark.sql.parquet.{self.pick(PARQUET_SETTINGS)}"] if self.is_drawn(0.2) else []
        return {"setup": [*setup, "SET TIME ZONE 'Asia/Tokyo'"], "python": "\n".join(program)}

    def make_json_type(self, depth: int) -> tuple[str, Callable[[], str]]:
        """Returns a SQL type, and a function that makes JSON texts of which most have that type."""
        kind = "struct" if depth == 0 else self.pick(["scalar"] * 3 * depth + ["array", "map", "struct"])
        if kind == "scalar":
            scalar_type = self.pick(list(JSON_SCALARS))
            return scalar_type, lambda: self.make_json_scalar(scalar_type)
        children = [self.make_json_type(depth + 1) for _ in range(2 if kind == "struct" else 1)]
        if kind == "array":
            return f"array<{children[0][0]}>", lambda: self.make_json_array(children[0][1])
        members = {"a": children[0][1], "b": children[-1][1]}
        if kind == "map":
            return f"map<string, {children[0][0]}>", lambda: self.make_json_object(members)
        members["c"] = lambda: self.make_json_scalar(self.pick(list(JSON_SCALARS)))
        return f"struct<a: {children[0][0]}, b: {children[1][0]}>", lambda: self.make_json_object(members)

    def make_json_scalar(self, scalar_type: str) -> str:
        if self.is_drawn(0.1):
            return self.pick(["null", "[1, 2.50]", '{"k" : [ ]}', *JSON_SCALARS[self.pick(list(JSON_SCALARS))]])
        return self.pick(JSON_SCALARS[scalar_type][: 2 if self.is_drawn(0.4) else None])

    def make_json_array(self, make_element: Callable[[], str]) -> str:
        return "[" + ", ".join(make_element() for _ in range(self.random.randint(0, 3))) + "]"

    def make_json_object(self, members: dict[str, Callable[[], str]]) -> str:
        names = [name for name in members if self.is_drawn(0.3 if name == "c" else 0.85)]
        self.random.shuffle(names)
        key_format = self.pick(["'{}'", "{}", '/* c */ "{}"']) if self.is_drawn(0.06) else '"{}"'
        return "{" + ",".join(f"{key_format.format(name)}: {members[name]()}" for name in names) + "}"

    def make_document(self, make_value: Callable[[], str]) -> str:
        text = make_value()
        if self.is_drawn(0.85):
            return text
        truncated = text[: self.random.randrange(len(text))]
        return self.pick(
            [f"{text},", f"{text} {text}", f" [{text}]", f"{text} // c", truncated, "null", "7", " ", "[]"]
        )

    def make_json_file_case(self) -> Case:
        sql_type, make_value = self.make_json_type(0)
        options = self.pick_options(JSON_READ_OPTIONS, 3)
        options["mode"] = self.pick(["PERMISSIVE"] * 5 + ["DROPMALFORMED"] * 2 + ["FAILFAST"])
        separator = self.pick(["\n"] * 6 + ["\r\n", "\r", "||"])
        if separator == "||":
            options["lineSep"] = separator
        documents = [self.make_document(make_value) for _ in range(self.random.randint(1, 8))]
        if self.is_drawn(0.1):
            options["multiLine"] = "true"
            documents = ["[" + ",\n".join(documents[:3]) + "]"]
        content = separator.join(documents).encode()
        if self.is_drawn(0.3):
            content = content.replace("é".encode(), b"\xe9")
        columns = sql_type.removeprefix("struct<a:").removesuffix(">").replace(": ", " ")
        schema = f".schema('a{columns}, _corrupt_record string')" if self.is_drawn(0.4) else ""
        program = f"result = spark.read{schema}.options(**{options!r}).json(directory)"
        return {"files_base64": {"a.json": base64.b64encode(content).decode()}, "python": program}

    def make_text_file_case(self) -> Case:
        fragments = ["a", "é", " ", "\n", "\n", "\r", "\r\n", "|", "||"]
        content = "".join(self.pick(fragments) for _ in range(self.random.randint(0, 12)))
        options = self.pick_options(
            {"lineSep": self.pick(["\n", "\r", "\r\n", "|", "||", "é"]), "wholetext": "true"}, 1
        )
        program = f"result = spark.read.format('text').options(**{options!r}).load(directory)"
        return {"files": {"a.txt": content}, "python": program, "ordered": True}

    def format_documents(self, make_value: Callable[[], str]) -> str:
        rows = ", ".join(f"({quote_sql(self.make_document(make_value))})" for _ in range(DOCUMENTS_PER_QUERY))
        return f"FROM VALUES {rows} t(j)"

    def make_from_json_case(self) -> Case:
        sql_type, make_value = self.make_json_type(self.pick([0, 0, 1]))
        if "<" not in sql_type:
            sql_type, make_element = f"array<{sql_type}>", make_value
            make_value = lambda: self.make_json_array(make_element)  # noqa: E731
        options = format_sql_map(self.pick_options(JSON_READ_OPTIONS, 3))
        return {"sql": f"SELECT j, from_json(j, '{sql_type}', {options}) v {self.format_documents(make_value)}"}

    def make_json_path_case(self) -> Case:
        _, make_value = self.make_json_type(0)
        paths = [
            "$.a" + "".join(self.pick(JSON_PATH_STEPS) for _ in range(self.random.randint(0, 2))) for _ in range(8)
        ]
        calls = [f"get_json_object(j, {quote_sql(path)}) p{index}" for index, path in enumerate(["$", *paths])]
        calls += ["json_object_keys(j) k", "json_array_length(j) n", "json_tuple(j, 'a', 'b')"]
        return {"sql": f"SELECT j, {', '.join(calls)} {self.format_documents(make_value)}"}

    def make_sql_value(self, depth: int) -> str:
        if depth > 0 and self.is_drawn(0.4 * depth):
            return self.pick(SQL_SCALARS)
        first, second = self.make_sql_value(depth + 1), self.make_sql_value(depth + 1)
        first_key, second_key = self.pick([("'z'", "'é'"), ("10", "9"), ("DATE '2024-02-29'", "DATE '1970-01-02'")])
        return self.pick(
            [
                f"named_struct('b', {first}, 'a', {second})",
                f"array({first}, NULL)",
                f"slice(array({first}), 1, 0)",
                f"map({first_key}, {first}, {second_key}, NULL)",
            ]
        )

    def make_to_json_case(self) -> Case:
        calls = [
            f"to_json({self.make_sql_value(0)}, {format_sql_map(self.pick_options(JSON_WRITE_OPTIONS, 3))}) c{index}"
            for index in range(DOCUMENTS_PER_QUERY // 2)
        ]
        return {"sql": f"SELECT {', '.join(calls)}"}


CASE_MAKERS: dict[str, Callable[[Generator], Case]] = {
    "layout": Generator.make_layout_case,
    "parquet": Generator.make_parquet_case,
    "json_file": Generator.make_json_file_case,
    "text_file": Generator.make_text_file_case,
    "from_json": Generator.make_from_json_case,
    "json_path": Generator.make_json_path_case,
    "to_json": Generator.make_to_json_case,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=CASE_MAKERS)
    parser.add_argument("--seed", type=int, default=1, help="the seed of the first case")
    parser.add_argument("--count", type=int, default=100, help="the number of cases of each kind")
    args = parser.parse_args()
    for kind in args.kinds:
        for seed in range(args.seed, args.seed + args.count):
            case = {"name": f"random {kind} {seed}"} | CASE_MAKERS[kind](Generator(seed))
            print(json.dumps({key: value for key, value in case.items() if value}, ensure_ascii=False))


if __name__ == "__main__":
    main()
