"""The joins that are timed in memory."""

from functools import reduce
from typing import Any

from workload import Workload

DB_BENCHMARK_LEVELS = {"small": 1, "medium": 2, "big": 3}
STAR = {f"d{i}": f"star_dimension_{i}" for i in range(1, 5)}


def make_join_workload(name: str, left: str, right: str, on: str = "k", how: str = "inner") -> Workload:
    keys = on.split(",")
    items, condition = "*", f"USING ({on})"
    if levels := DB_BENCHMARK_LEVELS.get(right):
        # A stored result cannot have two columns of one name.
        shared_columns = [f"id{first + level}" for first in (1, 4) for level in range(levels)]
        items = ", ".join(
            ["l.*", *(f"r.{column} AS {column}_right" for column in shared_columns if column != on), "v2"]
        )
        condition = f"ON l.{on} = r.{on}"  # After USING, Sail leaves the key out of l.*
    return Workload(
        name,
        {"l": left, "r": right},
        f"SELECT {items} FROM l {how} JOIN r {condition}",
        lambda pl, left, right: left.join(right, on=keys, how=how, coalesce=True),
        command=("join", "--on", on, "--how", how),
    )


def make_family_workload(name: str, family: str, on: str = "k", how: str = "inner") -> Workload:
    return make_join_workload(name, f"{family}_facts", f"{family}_items", on, how)


def build_polars_star_join(pl: Any, facts: Any, *dimensions: Any) -> Any:
    return reduce(lambda rows, i: rows.join(dimensions[i], on=f"k{i + 1}"), range(len(dimensions)), facts)


JOINS = [
    make_join_workload("db-benchmark q1: small, int", "x", "small", "id1"),
    make_join_workload("db-benchmark q2: medium, int", "x", "medium", "id2"),
    make_join_workload("db-benchmark q3: medium, left", "x", "medium", "id2", "left"),
    make_join_workload("db-benchmark q4: medium, string", "x", "medium", "id5"),
    make_join_workload("db-benchmark q5: big, int", "x", "big", "id3"),
    make_family_workload("sparse 64-bit key", "sparse"),
    make_family_workload("long string key", "string"),
    make_family_workload("two-column key", "pair", "k,k2"),
    make_family_workload("full", "dense", how="full"),
    make_family_workload("semi", "dense", how="semi"),
    make_family_workload("anti", "sparse", how="anti"),
    make_join_workload("Zipf-skewed key", "zipf_facts", "sparse_items"),
    make_family_workload("many-to-many", "repeated"),
    Workload(
        "join, then group by",
        {"l": "dense_facts", "r": "dense_items"},
        "SELECT kind, sum(v1) AS v1, sum(v2) AS v2 FROM l JOIN r USING (k) GROUP BY kind",
        lambda pl, left, right: left.join(right, on="k").group_by("kind").agg(pl.col("v1", "v2").sum()),
    ),
    make_family_workload("5% NULLs", "nullable"),
    make_family_workload("sorted keys", "sorted"),
    make_family_workload("decimal key", "decimal"),
    make_family_workload("date key", "date"),
    make_family_workload("UUID key", "uuid"),
    make_family_workload("four-column key", "quad", "k,k2,k3,k4"),
    make_family_workload("50 payload columns", "wide"),
    make_family_workload("nested payloads", "nested"),
    make_join_workload("1% of rows match", "rare_facts", "sparse_items"),
    make_family_workload("all rows match", "complete"),
    Workload(
        "five-table star",
        {"f": "star_facts", **STAR},
        "SELECT * FROM f " + " ".join(f"JOIN {name} USING (k{name[1]})" for name in STAR),
        build_polars_star_join,
    ),
]
