"""Replays a query's task trace (spark.tenon.traceFile) on simulated workers.

The replay keeps each node's CPU time and dependencies. It ignores memory bandwidth, shared caches, lock contention and
back pressure, so its result is a projection.
"""

import heapq
import json
from collections import Counter, defaultdict
from dataclasses import dataclass

WAKE_SECONDS = 50e-6
"""The delay between posting a task group and the start of its tasks."""


@dataclass(frozen=True)
class Node:
    seconds: float
    strand: int
    """A task. Its nodes run in order."""
    max_concurrency: int
    """Nonzero on the first node of a group's task: how many of the group's tasks may be unfinished at once."""
    dependencies: list[int]


@dataclass(frozen=True)
class Trace:
    elapsed_seconds: float
    nodes: list[Node]

    @property
    def cpu_seconds(self) -> float:
        return sum(node.seconds for node in self.nodes)


def parse_trace(line: str) -> Trace:
    trace = json.loads(line)
    nodes = [
        Node(node["nanoseconds"] / 1e9, node["strand"], node["maxConcurrency"], node["dependencies"])
        for node in trace["nodes"]
    ]
    return Trace(trace["elapsedNanoseconds"] / 1e9, nodes)


def replay_trace(trace: Trace, worker_count: int) -> float:
    """Returns the elapsed seconds when each free worker takes the ready node of the oldest strand."""
    nodes = trace.nodes
    dependents = defaultdict(list)
    for index, node in enumerate(nodes):
        for dependency in node.dependencies:
            dependents[dependency].append(index)
    pending_counts = [len(node.dependencies) for node in nodes]
    last_nodes = {node.strand: index for index, node in enumerate(nodes)}
    # A group is identified by the node that posted it.
    groups = {node.strand: node.dependencies[0] for node in nodes if node.max_concurrency}
    posting_nodes = set(groups.values())
    unfinished_counts: Counter[int] = Counter()
    deferred: dict[int, list[int]] = defaultdict(list)

    ready = [(node.strand, index) for index, node in enumerate(nodes) if not node.dependencies]
    running: list[tuple[float, int]] = []
    now = 0.0
    while ready or running:
        while ready and len(running) < worker_count:
            strand, index = heapq.heappop(ready)
            if limit := nodes[index].max_concurrency:
                if unfinished_counts[groups[strand]] == limit:
                    deferred[groups[strand]].append(index)
                    continue
                unfinished_counts[groups[strand]] += 1
            delay = WAKE_SECONDS if index in posting_nodes else 0
            heapq.heappush(running, (now + nodes[index].seconds + delay, index))

        now, index = heapq.heappop(running)
        strand = nodes[index].strand
        unblocked = []
        if strand in groups and last_nodes[strand] == index:
            unfinished_counts[groups[strand]] -= 1
            if deferred[groups[strand]]:
                unblocked.append(deferred[groups[strand]].pop(0))
        for dependent in dependents[index]:
            pending_counts[dependent] -= 1
            if pending_counts[dependent] == 0:
                unblocked.append(dependent)
        for node_index in unblocked:
            heapq.heappush(ready, (nodes[node_index].strand, node_index))
    return now
