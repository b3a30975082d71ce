"""Prints random conformance cases for CSV options over messy text, without answers. See tests/cases/README.md."""

import argparse
import base64
import json
import random
from typing import Any

Case = dict[str, Any]
Options = dict[str, str]

VALUES = {
    "int": ["0", "7", "-12", "+5", "007", " 3", "4 ", "2147483648", "1.0", "1e3", "1,000", "2020"],
    "bigint": ["9007199254740993", "-9223372036854775808", "9223372036854775808", "12345678901234567890123", "5"],
    "double": ["1.5", "-0.0", ".5", "1.", "1e3", "1.5E1", " 2.5", "1d", "NaN", "nan", "Inf", "inf", "-Infinity", "1,5"],
    "decimal(8,2)": ["1,234.50", "1.234,56", "0.005", "1e2", " 1.5", "+2", "-1,2,3", "1.234", "12345678", "1,", "-.5"],
    "boolean": ["true", "FALSE", "True", " true", "t", "1"],
    "date": ["2024-02-29", "2023-02-29", "2024-1-5", "2024-03", "31/12/2024", "2024-01-05 10:00", " 2024-01-05"],
    "timestamp": ["2024-01-05 10:20:30", "2024-01-05T10:20:30.123456+02:00", "2024-01-05", "05/01/2024 10:20"],
    "timestamp_ntz": ["2024-01-05 10:20:30", "2024-01-05T10:20:30Z", "2024-01-05T10:20", "05/01/2024 10:20"],
    "string": ["a", "two words", " lead", "trail ", "é漢", "#1", "NA", "", " ", "x\ty", "it's", "a;b", "a|b"],
}
TEXT_FRAGMENTS = ["a", "bc", " ", '"', '"', "\\", ",", ";", "|", "'", "#", "\t", "é", "\n", "\r\n", "\r", "NA"]
LITERALS = [
    *("1", "-2.50", "1.0E-7D", "0.00000001", "double('NaN')", "float(1.5)", "true", "int(NULL)", "X'4142'"),
    *("DATE '2024-02-29'", "TIMESTAMP '2024-01-05 10:20:30.123456'", "TIMESTAMP_NTZ '2024-01-05 10:20:30'"),
    *("INTERVAL '1-2' YEAR TO MONTH", "INTERVAL '1 02:03:04.5' DAY TO SECOND", "decimal(0) * 0.0000001"),
]
NESTED_LITERALS = [
    "array(1, NULL, 3)",
    "array(NULL, 'a b')",
    "map('k', 1, 'j', NULL)",
    "struct(DATE '2024-02-29', NULL)",
]

# Each option's probability of being set, and its values.
COMMON_OPTIONS = {
    "sep": (0.4, [";", "\t", "|", "||", " "]),
    "quote": (0.1, ["'"]),
    "escape": (0.35, ['"', '"', "/"]),
    "comment": (0.2, ["#", ";"]),
    "nullValue": (0.25, ["NA", "0"]),
    "emptyValue": (0.15, ["EMPTY", ""]),
    "ignoreLeadingWhiteSpace": (0.3, ["true", "false"]),
    "ignoreTrailingWhiteSpace": (0.3, ["true", "false"]),
    "dateFormat": (0.15, ["dd/MM/yyyy", "yyyy-MM"]),
    "timestampFormat": (0.15, ["dd/MM/yyyy HH:mm"]),
    "timestampNTZFormat": (0.1, ["dd/MM/yyyy HH:mm"]),
    "timeZone": (0.1, ["Asia/Tokyo"]),
}
READ_OPTIONS = {
    "locale": (0.2, ["de-DE", "en-GB", "fr-FR"]),
    "nanValue": (0.1, ["nan"]),
    "positiveInf": (0.1, ["inf"]),
    "preferDate": (0.15, ["false"]),
    "enableDateTimeParsingFallback": (0.15, ["true", "false"]),
}
FILE_READ_OPTIONS = {
    "header": (0.5, ["true"]),
    "multiLine": (0.4, ["true"]),
    "mode": (0.3, ["DROPMALFORMED", "DROPMALFORMED", "FAILFAST"]),
    "columnPruning": (0.15, ["true", "false"]),
    "enforceSchema": (0.05, ["false"]),
}
WRITE_OPTIONS = {"quoteAll": (0.25, ["true"]), "escapeQuotes": (0.25, ["false"])}
FILE_WRITE_OPTIONS = {"header": (0.5, ["true"]), "lineSep": (0.3, ["\r\n", "\r", "|"])}
INPUTS_PER_QUERY = 25


def quote_sql(text: str) -> str:
    escapes = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return "'" + "".join(escapes.get(character, character) for character in text) + "'"


def format_map(options: Options) -> str:
    entries = {"mode": "PERMISSIVE"} | options
    return "map(" + ", ".join(quote_sql(text) for entry in entries.items() for text in entry) + ")"


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def is_drawn(self, probability: float) -> bool:
        return self.random.random() < probability

    def choose_options(self, *tables: dict[str, tuple[float, list[str]]]) -> Options:
        return {
            name: self.random.choice(values)
            for table in (COMMON_OPTIONS, *tables)
            for name, (probability, values) in table.items()
            if self.is_drawn(probability)
        }

    def choose_types(self) -> list[str]:
        return self.random.choices([*VALUES, "string", "string", "string"], k=self.random.randint(1, 4))

    def make_text(self, has_line_breaks: bool = True) -> str:
        fragments = [fragment for fragment in TEXT_FRAGMENTS if has_line_breaks or fragment not in ("\n", "\r", "\r\n")]
        return "".join(self.random.choices(fragments, k=self.random.randint(0, 4)))

    def make_field(self, type_name: str, options: Options, has_line_breaks: bool) -> str:
        """Returns a value that is unquoted, quoted as `options` say, or quoted carelessly."""
        is_messy = type_name == "string" and self.is_drawn(0.5)
        text = self.make_text(has_line_breaks) if is_messy else self.random.choice(VALUES[type_name])
        if self.is_drawn(0.1):
            text = self.random.choice(["", "NA"])
        quote, escape = options.get("quote", '"'), options.get("escape", "\\")
        if not self.is_drawn(0.8 if is_messy or options.get("sep", ",") in text else 0.2):
            return text
        if self.is_drawn(0.8):
            text = "".join(escape + character if character in (quote, escape) else character for character in text)
        before, after = self.random.choices([("", ""), (" ", ""), ("", " "), ("", "x"), ("", " x")], [20, 1, 1, 1, 1])[
            0
        ]
        return before + quote + text + quote + after

    def make_record(self, types: list[str], options: Options, has_line_breaks: bool) -> str:
        if self.is_drawn(0.08):
            return self.random.choice(["", "  ", "\t", "# note", "a", '"open'])
        width_change = self.random.choices([0, -1, 1], [12, 1, 1])[0]
        fields = [*types, "string"][: len(types) + width_change]
        return options.get("sep", ",").join(self.make_field(field, options, has_line_breaks) for field in fields)

    def make_schema(self, types: list[str]) -> str:
        columns = [f"c{index} {type_name}" for index, type_name in enumerate(types)]
        if self.is_drawn(0.4):
            columns.insert(self.random.randint(0, len(columns)), "_corrupt_record string")
        return ", ".join(columns)

    def make_rows(self, row_count: int, literals: list[str]) -> str:
        """Returns a query of strings and constants."""
        width = self.random.randint(1, 3)
        rows = (
            ", ".join("string(NULL)" if self.is_drawn(0.15) else quote_sql(self.make_text()) for _ in range(width))
            for _ in range(row_count)
        )
        constants = self.random.sample(literals, self.random.randint(0, 2))
        items = ", ".join(["*", *(f"{constant} AS `k {index}`" for index, constant in enumerate(constants))])
        return f"SELECT {items} FROM VALUES " + ", ".join(f"({row})" for row in rows)

    def make_from_csv_case(self) -> Case:
        options, types = self.choose_options(READ_OPTIONS), self.choose_types()
        rows = ", ".join(f"({quote_sql(self.make_record(types, options, True))})" for _ in range(INPUTS_PER_QUERY))
        call = f"from_csv(col1, '{self.make_schema(types)}', {format_map(options)})"
        return {"sql": f"SELECT col1, r.* FROM (SELECT col1, {call} AS r FROM VALUES {rows})"}

    def make_to_csv_case(self) -> Case:
        options = self.choose_options(WRITE_OPTIONS)
        rows = self.make_rows(INPUTS_PER_QUERY, LITERALS + NESTED_LITERALS)
        return {"sql": f"SELECT col1, to_csv(struct(*, 1), {format_map(options)}) FROM ({rows})"}

    def make_schema_of_csv_case(self) -> Case:
        options = self.choose_options(READ_OPTIONS)
        options.pop("comment", None)
        records = (self.make_record(self.choose_types(), options, False) for _ in range(INPUTS_PER_QUERY // 2))
        calls = (f"schema_of_csv({quote_sql(record)}, {format_map(options)})" for record in records if record.strip())
        return {"sql": f"SELECT explode(array({', '.join(calls)}))", "ordered": True}

    def make_read_case(self) -> Case:
        options, types = self.choose_options(READ_OPTIONS, FILE_READ_OPTIONS), self.choose_types()
        line_end = self.random.choices(["\n", "\r\n", "\r"], [6, 3, 1])[0]
        if self.is_drawn(0.1):
            options["lineSep"] = line_end
        has_line_breaks = "lineSep" not in options
        names = [self.random.choice([f"c{index}"] * 8 + ["", "C0", " x"]) for index in range(len(types))]
        header = options.get("sep", ",").join(names)
        lines = [header] * ("header" in options)
        lines += [self.make_record(types, options, has_line_breaks) for _ in range(self.random.randint(1, 6))]
        lines += [header] * self.is_drawn(0.1)
        content = (line_end.join(lines) + line_end * self.is_drawn(0.8)).encode()
        if self.is_drawn(0.15):
            content = content.replace(b"a", self.random.choice([b"\xe9", b"\xed\xa0\x80", b"\xf0\x9f", b"\xc0\xaf"]))
        has_schema = self.is_drawn(0.6)
        if not has_schema and self.is_drawn(0.8):
            options["inferSchema"] = "true"
        schema = self.make_schema(types) if has_schema else None
        code = f"result = spark.read.options(**{options!r}).csv(directory + '/a.csv', {schema!r})"
        if has_schema and self.is_drawn(0.3):
            code += f".select('c{self.random.randrange(len(types))}')"
        return {"python": code, "files_base64": {"a.csv": base64.b64encode(content).decode()}}

    def make_write_case(self) -> Case:
        options = self.choose_options(WRITE_OPTIONS, FILE_WRITE_OPTIONS)
        code = (
            "from pathlib import Path\n"
            f"spark.sql({self.make_rows(6, LITERALS)!r}).coalesce(1)"
            f".write.options(**{options!r}).csv(directory + '/t')\n"
            "result = [path.read_bytes().decode() for path in Path(directory).glob('t/part-*')]"
        )
        return {"python": code}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["sql", "api"], help="from_csv, to_csv and schema_of_csv, or files")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    generator = Generator(args.seed)
    from_csv, read = generator.make_from_csv_case, generator.make_read_case
    makers = {
        "sql": [from_csv, generator.make_to_csv_case, from_csv, generator.make_schema_of_csv_case, from_csv],
        "api": [read, read, generator.make_write_case, read],
    }[args.kind]
    for index in range(args.count):
        case = {"name": f"random CSV {args.kind} {args.seed}-{index}"} | makers[index % len(makers)]()
        print(json.dumps(case, ensure_ascii=False))


if __name__ == "__main__":
    main()
