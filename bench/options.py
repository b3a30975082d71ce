"""The options and peers that all benchmarks share."""

import argparse
import os
from importlib.metadata import version
from pathlib import Path

PEERS = ["duckdb", "polars in-memory", "polars streaming", "sail", "spark"]


def format_peer_versions() -> str:
    return ", ".join(f"{package} {version(package)}" for package in ("duckdb", "polars", "pysail", "pyspark"))


def get_thread_limit_variables(thread_count: int) -> dict[str, str]:
    """Returns the environment variables that limit the threads of Polars and Sail."""
    return {"POLARS_MAX_THREADS": str(thread_count), "SAIL_EXECUTION__DEFAULT_PARALLELISM": str(thread_count)}


def create_argument_parser(description: str | None, repeat_count: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the directory of the generated tables")
    parser.add_argument(
        "--binaries", type=Path, default=Path("build/release/bin"), help="the directory of the programs"
    )
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for each engine")
    parser.add_argument("--repeats", type=int, default=repeat_count, help="the best of this many runs counts")
    return parser
