"""The task trace, and the replay that projects the speed-up on many cores."""

import subprocess

import pytest

from conftest import TENON
from trace_replay import WAKE_SECONDS, Node, Trace, parse_trace, replay_trace


def make_fork_join_trace(task_seconds, max_concurrency):
    """One serial second, then a group of tasks, then another serial second."""
    tasks = [Node(seconds, 1 + i, max_concurrency, [0]) for i, seconds in enumerate(task_seconds)]
    return Trace(0, [Node(1, 0, 0, []), *tasks, Node(1, 0, 0, list(range(len(tasks) + 1)))])


@pytest.mark.parametrize(
    ("task_seconds", "max_concurrency", "worker_count", "expected"),
    [([1] * 8, 8, 1, 10), ([1] * 8, 8, 4, 4), ([1] * 8, 8, 64, 3), ([1] * 8, 2, 64, 6), ([1, 1, 1, 5], 4, 2, 8)],
)
def test_replay_respects_workers_concurrency_limits_and_task_order(
    task_seconds, max_concurrency, worker_count, expected
):
    trace = make_fork_join_trace(task_seconds, max_concurrency)
    assert replay_trace(trace, worker_count) == pytest.approx(expected + WAKE_SECONDS)


def test_the_last_node_of_a_recorded_trace_depends_on_every_task(tmp_path):
    path = tmp_path / "trace.jsonl"
    query = "SELECT a.id FROM range(300000) a JOIN range(200000) b ON a.id = b.id * 3"
    options = ["--threads=16", f"--conf=spark.tenon.traceFile={path}", "-o", tmp_path / "answer.csv"]
    subprocess.run([TENON, "sql", query, *options], check=True)
    [trace] = map(parse_trace, path.read_text().splitlines())

    ancestors = {len(trace.nodes) - 1}
    for index in reversed(range(len(trace.nodes))):
        assert all(dependency < index for dependency in trace.nodes[index].dependencies)
        if index in ancestors:
            ancestors.update(trace.nodes[index].dependencies)
    assert len({node.strand for node in trace.nodes if node.max_concurrency}) >= 5
    assert ancestors == set(range(len(trace.nodes)))
    assert replay_trace(trace, 1) >= trace.cpu_seconds * 0.999
