"""Writes seeded random queries as SQL cases with no answers. See tests/cases/README.md.

No query has more than one right answer, and only those of the kind `errors` can raise an error.
"""

import argparse
import json
from collections.abc import Callable

from query_generator import TYPES, Column, QueryGenerator, Scope

MAPS = ["map('a', 1, 'b', 2)", "map('b', 2, 'a', 1)", "map('a', 2, 'b', 1)", "map('a', 1)", "map('a', NULL)", "NULL"]
ZEROS = ["double('-0.0')", "0D", "1D", "double('NaN')", "NULL"]
WORDS = ["'a'", "'A'", "'b'", "'B'", "'ab'", "'aB'", "'a '", "'É'", "'é'", "'ς'", "'Σ'", "'İ'", "'_'", "NULL"]
RANGE_KEYS = {
    "INT": (["-3", "0", "1", "2", "2", "4", "7"], ["0", "1", "2", "1.5", "2.7D", "3L", "'2'"]),
    "BIGINT": (["-3", "0", "1", "2", "4294967297"], ["0", "1", "2", "1.5", "4294967296"]),
    "FLOAT": (["0.1", "0.2", "0.3", "0.7", "0.8", "1.1", "'NaN'"], ["0", "0.1", "0.2D", "0.5F", "1"]),
    "DOUBLE": (["0.1", "0.2", "0.3", "0.7", "1.1", "'Infinity'"], ["0", "0.1", "0.1F", "1"]),
    "DECIMAL(4,1)": (["0.1", "0.2", "0.3", "1.3", "999.9"], ["0", "0.1", "0.15", "0.14", "1"]),
    "DECIMAL(38,0)": (["1", "3", "9" * 38, "9" * 37 + "7", "-" + "9" * 38], ["0", "2", "5", "1.5"]),
    "DATE": (["'2024-01-31'", "'2024-02-01'", "'2024-02-29'", "'2024-03-31'"], ["1", "29", "INTERVAL 1 MONTH"]),
}
ROW_COUNT = 6
QUERIES_PER_SETUP = 50


class KindGenerator(QueryGenerator):
    """Each generate_ method returns a query of one kind."""

    def create_views(self) -> list[str]:
        columns = {
            "k": ["1", "2", "3", "11", "12", "25", "NULL"],
            "v": ["0", "1", "2", "5", "NULL"],
            "m": MAPS,
            "z": ZEROS,
            "w": WORDS,
            "divisor": ["0", "1", "2", "5", "5", "NULL"],
            "text": ["'1'", "'2'", "'7'", "'x'", "NULL"],
        }
        # Spark evaluates a query over VALUES before it optimizes it, so the rows come from range().
        items = [
            f"get(array({', '.join([*self.random.choices(values, k=ROW_COUNT), *values])}), int(id)) AS {name}"
            for name, values in columns.items()
        ]
        return [
            *self.generate_setup(),
            f"CREATE TEMP VIEW r AS SELECT int(id) AS i, {', '.join(items)} FROM range(0, {ROW_COUNT}, 1, 1)",
            "CREATE TEMP VIEW words AS SELECT i, v, CAST(w AS STRING COLLATE UTF8_LCASE) AS w FROM r",
        ]

    def generate_relational(self) -> str:
        return self.generate_query([self.pick(TYPES) for _ in range(3)], self.pick([1, 1, 2]))

    def make_shared_value(self, names: list[str], depth: int) -> str:
        if depth == 0:
            return self.pick(names)
        inner, other, number = self.make_shared_value(names, depth - 1), self.pick(names), self.pick("0125")
        return self.pick(
            [
                f"nullif({inner}, {other})",
                f"nullif({inner}, {number})",
                f"CASE {inner} WHEN {number} THEN {other} WHEN {other} THEN 3 ELSE {self.pick(names)} END",
                f"nvl2({inner}, {other}, {number})",
                f"if({inner} BETWEEN {number} AND {other}, {other}, {self.pick(names)})",
                f"if({other} > {number}, {inner}, {self.pick(names)})",
                f"int({inner} IN ({number}, {other}))",
                f"coalesce({other}, {inner} + 1)",
                f"aggregate(array({other}, {number}), 0, (total, x) -> total + coalesce(nullif(x + 1, k), {number}))",
            ]
        )

    def generate_shared(self) -> str:
        names, items = ["i", "k", "v"], []
        for index in range(4):
            items.append(f"{self.make_shared_value(names, self.pick([1, 2, 3]))} AS a{index}")
            names += [f"a{index}"] * 2
        return f"SELECT {', '.join(items)} FROM r"

    def generate_having(self) -> str:
        key = self.pick(["k DIV 10", "k + 1", "k % 2", "-k", "k", "coalesce(k, 0)", "k + v"])
        total = self.pick(["count(*) AS n", "sum(v) AS v", "max(v) AS v", "min(i) AS n"])
        operands = [key, key, "k", "count(*)", "sum(v)", f"({key}) + 1", "k * 2", total.split(" AS ")[1]]
        tests = [f"{self.pick(operands)} {self.pick(['>', '=', '<='])} {self.pick('0123')}" for _ in range(2)]
        condition = self.pick([tests[0], " AND ".join(tests), " OR ".join(tests)])
        grouping = self.pick([key, key, "1", "ALL", f"{key}, i % 2"])
        limit = self.pick(["", f" ORDER BY {self.pick(['k', '-k', 'k % 3', 'count(*)'])}, 1, 2 LIMIT 2"])
        return f"SELECT {key} AS k, {total} FROM r GROUP BY {grouping} HAVING {condition}{limit}"

    def generate_keys(self) -> str:
        column = self.pick(["m", "z"])
        key = self.pick(["{}", "{}", "array({})", "named_struct('f', {})", "map(1, {})"]).format(column)
        grouping = self.pick([key, "1", "ALL", f"{key}, i % 2", f"ROLLUP({key})"])
        return self.pick(
            [
                f"SELECT {key} AS c, count(*) AS n FROM r GROUP BY {grouping}",
                f"SELECT count(DISTINCT {key}) AS n, sum(v) AS total FROM r",
                f"SELECT i % 2 AS c, count(DISTINCT {key}) AS n FROM r GROUP BY 1",
                f"SELECT DISTINCT {key} AS c FROM r",
            ]
        )

    def generate_grouping(self) -> str:
        source = f"FROM r WHERE i < {self.pick([0, 0, 2, 9])}"
        totals = self.pick(["count(*) AS n", "sum(v) AS n", "count(DISTINCT v) AS n, max(k) AS top"])
        sets = ", ".join(self.random.choices(["()", "()", "()", "(k)", "(k, v)"], k=self.pick([1, 1, 2, 3])))
        keys = ", ".join(self.random.sample(["'all' AS a", "1 + 1 AS b", "k", "NULL AS c", "7 AS d"], 2))
        having = self.pick(["", "", " HAVING count(*) = 0", " HAVING count(*) > 0"])
        return self.pick(
            [
                f"SELECT {totals}, grouping_id() AS g {source} GROUP BY GROUPING SETS ({sets}){having}",
                f"SELECT {keys}, {totals} {source} GROUP BY ALL{having}",
            ]
        )

    def make_frame(self, unit: str, offsets: list[str]) -> str:
        start = self.pick(["UNBOUNDED PRECEDING", "CURRENT ROW", *[f"{self.pick(offsets)} PRECEDING"] * 3])
        end = self.pick(["UNBOUNDED FOLLOWING", "CURRENT ROW", *[f"{self.pick(offsets)} FOLLOWING"] * 3])
        return f"{unit} BETWEEN {start} AND {end}"

    def generate_windows(self) -> str:
        key_type, (values, offsets) = self.pick(list(RANGE_KEYS.items()))
        keys = ", ".join(f"CAST({self.pick([*values, 'NULL'])} AS {key_type})" for _ in range(ROW_COUNT))
        items = []
        for index in range(3):
            row_filter = self.pick(["", " FILTER (WHERE v > 0)", " FILTER (WHERE i % 2 = 0)", " FILTER (WHERE i > 9)"])
            partition = self.pick(["", "", "PARTITION BY i % 2 "])
            if self.is_drawn(0.6):
                function = self.pick(["count(*)", "sum(i)", "max(v)"])
                direction = self.pick(["ASC", "DESC", "ASC NULLS LAST"])
                window = f"ORDER BY x {direction} {self.make_frame('RANGE', offsets)}"
            else:
                function = self.pick(["first(v)", "last(v)", "collect_list(v)", "avg(v)", "max_by(v, i)"])
                window = f"ORDER BY i {self.make_frame('ROWS', ['0', '1', '2'])}"
            items.append(f"{function}{row_filter} OVER ({partition}{window}) AS c{index}")
        return f"SELECT i, {', '.join(items)} FROM (SELECT *, get(array({keys}), i) AS x FROM r)"

    def generate_pivot(self) -> str:
        calls = ["first(w)", "last(w)", "first(v)", "last(v)", "count(v)", "sum(v)", "max(w)", "max(v) > 1"]
        totals = [f"{call} AS t{i}" for i, call in enumerate(self.random.sample(calls, self.pick([1, 2])))]
        columns = [name for name in "vw" if any(f"({name})" in total for total in totals)]
        source = f"SELECT i DIV 4 AS g, i % 2 AS p, {', '.join(columns)} FROM r"
        return f"SELECT * FROM ({source}) PIVOT ({', '.join(totals)} FOR p IN (0, 1, 2))"

    def generate_errors(self) -> str:
        fallible, guard, null_guard = self.pick(
            [
                ("(10 DIV divisor)", "divisor <> 0", "nullif(divisor, 0)"),
                ("(10 % divisor)", "divisor > 0", "if(divisor = 0, NULL, v)"),
                ("CAST(text AS INT)", "text <> 'x'", "try_cast(text AS INT)"),
            ]
        )
        other = self.pick([null_guard, null_guard, null_guard, "v"])
        value = self.pick(
            [
                f"{other} {self.pick(['+', '*', '-', '=', '<', '&'])} {fallible}",
                f"{fallible} {self.pick(['+', '/', '%'])} ({other} + 1)",
                f"pow({other}, {fallible})",
                f"substr(string({other}), 1, int({fallible}))",
                f"{other} BETWEEN 0 AND {fallible}",
                f"{other} IN (1, {fallible})",
                f"nullif({other}, {fallible})",
                f"named_struct('a', v, 'b', {fallible}).{self.pick('aab')}",
                f"array(v, {fallible})[{self.pick('001')}]",
                f"map('a', v, 'b', {fallible})['{self.pick('aab')}']",
                f"exists(array({self.pick(['1', '20'])}, divisor), x -> 10 DIV x > 0)",
                f"forall(array({self.pick(['1', '20'])}, divisor), x -> 10 DIV x > 0)",
                f"{fallible} > 0 {self.pick(['OR true', 'AND false', 'AND true'])}",
            ]
        )
        computed = f"(SELECT *, {fallible} AS x, {guard} AS ok, named_struct('a', v, 'b', {fallible}) AS s FROM r)"
        return self.pick(
            [
                *[f"SELECT i, {value} AS c FROM r"] * 7,
                f"SELECT i, x FROM {computed} WHERE ok{self.pick(['', ' AND x > 1'])}",
                f"SELECT i, {self.pick([f'if({guard}, x, -1)', 's.a', f'{other} + x'])} AS c FROM {computed}",
                f"SELECT i FROM {computed} WHERE {self.pick([f'if({guard}, x, -1) > 1', 's.a > 0'])}",
                f"SELECT {self.pick(['count(*)', 'max(v)', 'sum(i)'])} AS c FROM (SELECT * FROM r ORDER BY {fallible})",
                f"SELECT i, a FROM (SELECT i, sum({fallible}) OVER (ORDER BY i) b, sum(v) OVER (ORDER BY i) a FROM r)",
            ]
        )

    def generate_collations(self) -> str:
        word, other = self.pick(WORDS[:-1]), self.pick(WORDS)
        comparison = self.pick(["=", "<", ">=", "<=>", "<>"])
        operation = self.pick(["UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL"])
        return self.pick(
            [
                f"SELECT i, w {comparison} {word} AS a, w IN ({word}, {other}) AS b, nullif(w, {word}) AS c FROM words",
                f"SELECT i FROM words WHERE {self.pick(['substr(w, 1, 1)', 'trim(w)', 'coalesce(w, {})']).format(word)}"
                f" {comparison} {word}",
                f"SELECT a.i, b.i AS j FROM words a {self.pick(['', 'LEFT '])}JOIN words b ON a.w {comparison} b.w",
                f"SELECT min(i) AS c, count(w) AS n FROM words GROUP BY {self.pick(['w', 'array(w)', 'ROLLUP(w)'])}",
                f"SELECT count(DISTINCT w) AS n, max(w) {comparison} {word} AS c FROM words",
                "SELECT i, rank() OVER (ORDER BY w) AS a, count(*) OVER (PARTITION BY w) AS b FROM words",
                f"SELECT i FROM words ORDER BY w {self.pick(['ASC', 'DESC'])}, i LIMIT 3",
                f"SELECT count(*) AS n FROM (SELECT w FROM words {operation} SELECT w FROM words WHERE i < 2)",
                f"SELECT i FROM words WHERE w {self.pick(['', 'NOT '])}IN (SELECT w FROM words WHERE v > 0)",
            ]
        )

    def generate_subqueries(self) -> str:
        scope: Scope = [Column(f"a.{name}", "INT") for name in ("i", "k", "v")]
        items = [
            f"(SELECT {self.pick(['max(b.v)', 'count(*)'])} FROM r b WHERE b.{self.pick('ikv')} "
            f"{self.pick(['<', '>=', '='])} {self.pick(scope).sql}) AS c{index}"
            for index in range(2)
        ]
        return f"SELECT i, {', '.join(items)} FROM r a WHERE {self.generate_condition(scope, 1)}"


KINDS: dict[str, Callable[[KindGenerator], str]] = {
    "relational": KindGenerator.generate_relational,
    "shared": KindGenerator.generate_shared,
    "having": KindGenerator.generate_having,
    "keys": KindGenerator.generate_keys,
    "grouping": KindGenerator.generate_grouping,
    "windows": KindGenerator.generate_windows,
    "pivot": KindGenerator.generate_pivot,
    "errors": KindGenerator.generate_errors,
    "collations": KindGenerator.generate_collations,
    "subqueries": KindGenerator.generate_subqueries,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["relational"], help="repeat a kind to weight it")
    args = parser.parse_args()
    for first in range(0, args.count, QUERIES_PER_SETUP):
        generator = KindGenerator(args.seed * 1_000_000 + first)
        setup = generator.create_views()
        for number in range(first, min(args.count, first + QUERIES_PER_SETUP)):
            generator.alias_count = 0
            kind = args.kinds[number % len(args.kinds)]
            # Only relational queries read the tables t0 to t3.
            statements = setup if "relational" in args.kinds else setup[len(generator.tables) :]
            print(json.dumps({"name": f"{kind} {number}", "setup": statements, "sql": KINDS[kind](generator)}))


if __name__ == "__main__":
    main()
