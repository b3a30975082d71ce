"""Runs clang-tidy on every translation unit of a finished build, as many at a time as there are cores.

Usage: tidy.py BUILD [FILE...]
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

COMMON_HEADERS = Path(__file__).parents[1] / "cmake/common_headers.hpp"
# The other headers to precompile, by a pattern for the paths of source files and unity groups. The first match applies.
EXTRA_HEADERS = {
    "src/connect/|src_connect_": ["grpcpp/generic/callback_generic_service.h", "spark/connect/base.pb.h"],
    "/tests/": ["gtest/gtest.h", "rapidcheck.h"],
    "": [],
}
UNITY_GROUP_SUFFIX = re.compile(r"_\d+_cxx\.cxx$")


def get_clang_flags(entry: dict[str, str]) -> list[str]:
    """The build's flags are GCC's. Clang needs only the defines, include paths, standard and target."""
    words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std", "-march"))]


def precompile(output: Path, headers: list[str], flags: list[str]) -> None:
    source = output.with_suffix(".hpp")
    source.write_text("".join(f"#include <{header}>\n" for header in [COMMON_HEADERS.resolve(), *headers]))
    subprocess.run(["clang++-22", *flags, "-fpch-instantiate-templates", source, "-o", output], check=True)


def group_by_directory(files: list[str]) -> list[list[str]]:
    """Combines the unity groups of each directory, since they include the same headers."""
    units = defaultdict(list)
    for file in files:
        units[UNITY_GROUP_SUFFIX.sub("", file)].append(file)
    return sorted(units.values(), key=len, reverse=True)


def run_clang_tidy(flags: list[str], files: list[str]) -> str:
    source = Path(files[0])
    if len(files) > 1:
        source = source.with_suffix(".tidy.cxx")
        source.write_text("".join(Path(file).read_text() for file in files))
    result = subprocess.run(
        ["clang-tidy", "--quiet", source, "--", *flags], capture_output=True, text=True, check=False
    )
    return result.stdout + result.stderr if result.returncode else ""


def main() -> int:
    build = Path(sys.argv[1])
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = [entry for entry in entries if "cmake_pch" not in entry["file"]]
    server_entry = next(entry for entry in entries if "/tenon_connect.dir/" in entry["command"])
    toolchain = Path(shlex.split(server_entry["command"])[0]).parents[1]
    flags = [*get_clang_flags(server_entry), f"-I{Path.cwd()}/tests", f"-I{Path.cwd()}/bench"]
    flags += [f"-isystem{toolchain}/include", f"-isystem{toolchain}/include/libxml2"]
    flags += [f"--gcc-toolchain={toolchain}", '-DTENON_VERSION=""']
    files_by_pattern = defaultdict(list)
    for file in sys.argv[2:] or [entry["file"] for entry in entries]:
        files_by_pattern[next(pattern for pattern in EXTRA_HEADERS if re.search(pattern, file))].append(file)

    failed_count = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for pattern, files in files_by_pattern.items():
            precompile(build / "tidy.pch", EXTRA_HEADERS[pattern], flags)
            run = partial(run_clang_tidy, [*flags, "-include-pch", str(build / "tidy.pch")])
            for text in pool.map(run, group_by_directory(files)):
                print(text, end="", flush=True)
                failed_count += bool(text)
    print(f"clang-tidy: {failed_count} translation units have findings")
    return int(failed_count > 0)


if __name__ == "__main__":
    sys.exit(main())
