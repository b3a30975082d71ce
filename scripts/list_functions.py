"""Prints docs/functions.md from the functions that a build has. Usage: list_functions.py TENON"""

import re
import subprocess
import sys
import textwrap
from itertools import groupby
from pathlib import Path

HEADER = """# Functions

These {count} of Spark 4.3's built-in functions work in SQL, in `expr("...")` and through `call_function`. They take
Spark's arguments, so Spark's reference applies; [differences.md](differences.md) has the exceptions,
[patterns.md](patterns.md) covers regular expressions and datetime patterns, and [sketches.md](sketches.md) sketches.
`SHOW FUNCTIONS` gives the same list, and `make docs` writes this page from it."""

OMITTED_HEADER = """
## Left out

Each of these raises `UNSUPPORTED_FEATURE.FUNCTION`.

| Functions | Why |
|---|---|"""

OMITTED_SOURCE = Path(__file__).parent.parent / "src/functions/omitted_functions.cpp"
OMITTED_ENTRY = re.compile(r'\.names = "([^"]+)",\s+\.reason = "([^"]+)"')


def format_names(names: list[str]) -> str:
    return " ".join(f"`{name}`" for name in names)


def main() -> None:
    command = [sys.argv[1], "sql", "SHOW FUNCTIONS", "--format", "csv"]
    names = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[1:]
    print(HEADER.format(count=len(names)))
    for _, group in groupby(names, key=lambda name: name[0]):
        print("\n" + textwrap.fill(format_names(list(group)), 120))
    print(OMITTED_HEADER)
    for omitted_names, reason in OMITTED_ENTRY.findall(OMITTED_SOURCE.read_text()):
        print(f"| {format_names(omitted_names.split())} | {reason} |")


if __name__ == "__main__":
    main()
