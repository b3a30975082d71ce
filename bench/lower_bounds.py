"""Lower bounds on a workload's time: the time to copy a result in memory, or only to decode a job's inputs."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from engines import BenchmarkRunner
from timing import measure_best_time
from workload import Workload


@cache
def measure_copy_bandwidth(thread_count: int) -> float:
    size = 256 << 20
    sources, targets = ([np.ones(size, np.uint8) for _ in range(thread_count)] for _ in range(2))
    with ThreadPoolExecutor(thread_count) as pool:
        return thread_count * size / measure_best_time(5, lambda: list(pool.map(np.copyto, targets, sources)))[0]


def get_min_byte_width(data_type: pa.DataType) -> int:
    """A string or an array counts as a 4-byte reference, and a decimal as 8 bytes."""
    if pa.types.is_struct(data_type):
        return sum(get_min_byte_width(field.type) for field in data_type)
    return 4 if pa.types.is_string(data_type) or pa.types.is_list(data_type) else min(8, data_type.bit_width // 8)


def estimate_lower_bound_seconds(runner: BenchmarkRunner, workload: Workload, result_row_count: float) -> float:
    if not workload.extension:
        row_bytes = sum(get_min_byte_width(field.type) for field in runner.get_result_schema(workload))
        return result_row_count * row_bytes / measure_copy_bandwidth(runner.thread_count)
    paths = (Path(path) for path in runner.get_input_paths(workload).values())
    query = " UNION ALL ".join(f"SELECT count(struct(t.*)) FROM '{path}{'/*' * path.is_dir()}' t" for path in paths)
    return min(runner.run_tenon_command("sql", query).seconds for _ in range(2))
