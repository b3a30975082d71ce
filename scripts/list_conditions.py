"""Prints src/common/error_classes.cpp: the SQLSTATE and parameters of each error condition that src/ names.

Usage: list_conditions.py SPARK_COMMON_UTILS_JAR DELTA_SPARK_JAR
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

TEMPLATE = """// Written by scripts/list_conditions.py.

#include "common/error_classes.hpp"

namespace tenon {{

const ErrorClass* find_error_class(std::string_view name) {{
  static constexpr ErrorClass kErrorClasses[] = {{
{rows}
  }};
  for (const std::string_view candidate : {{name, name.substr(0, name.find('.'))}}) {{
    for (const ErrorClass& error_class : kErrorClasses) {{
      if (error_class.name == candidate) return &error_class;
    }}
  }}
  return nullptr;
}}

}}  // namespace tenon"""


def format_rows(conditions: dict[str, Any], source: str) -> Iterator[str]:
    words = set(re.findall(r"[A-Z][A-Z_0-9]+", " ".join(re.findall(r'"[A-Z][A-Z_0-9.{}]+"', source))))
    for name in sorted(words & conditions.keys()):
        condition = conditions[name]
        forms = {
            f"{name}.{part}": form["message"] for part, form in condition.get("subClass", {}).items() if part in words
        }
        for full_name, message in {name: [], **forms}.items():
            parameters = dict.fromkeys(re.findall(r"<([\w-]+)>", " ".join(condition["message"] + message)))
            yield f'      {{"{full_name}", "{condition.get("sqlState", "XX000")}", "{" ".join(parameters)}"}},'


def read_conditions(jar_path: str, resource: str) -> dict[str, Any]:
    with ZipFile(jar_path) as jar:
        conditions: dict[str, Any] = json.loads(jar.read(resource))
    return conditions


def main() -> None:
    _, spark_jar, delta_jar = sys.argv
    delta_conditions = read_conditions(delta_jar, "error/delta-error-classes.json")
    conditions = {name: condition for name, condition in delta_conditions.items() if name.startswith("DELTA_")}
    conditions |= read_conditions(spark_jar, "error/error-conditions.json")
    source = "".join(path.read_text() for path in Path("src").rglob("*.[ch]pp") if path.name != "error_classes.cpp")
    print(TEMPLATE.format(rows="\n".join(format_rows(conditions, source))))


if __name__ == "__main__":
    main()
