"""Generates random tables, and random joins, unions, subqueries, aggregates and windows over them."""

import random
from collections.abc import Callable
from dataclasses import dataclass

VALUES = {
    "INT": ["0", "1", "1", "2", "2", "3", "-1", "2147483647", "-2147483648"],
    "BIGINT": ["0", "1", "2", "3", "4294967297", "-9223372036854775808"],
    "DOUBLE": ["0", "1", "2", "1.5", "-2.25", "'NaN'", "'Infinity'"],
    "DECIMAL(6,2)": ["0", "1", "1.5", "2", "-0.01", "9999.99"],
    "STRING": ["''", "'a'", "'a'", "'A'", "'a '", "'b'", "'é'", "'a string of some length'"],
    "DATE": ["'1970-01-01'", "'2024-02-29'", "'2024-03-01'", "'0001-01-01'"],
    "BOOLEAN": ["true", "false"],
}
TYPES = ["INT", "INT", "INT", "STRING", *VALUES]
EXACT_NUMBERS = ("INT", "BIGINT", "DECIMAL(6,2)")
JOINS = ["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"]


@dataclass(frozen=True)
class Column:
    sql: str
    type: str


Scope = list[Column]


class QueryGenerator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.alias_count = 0
        self.tables = {f"t{i}": ["INT", *(self.pick(TYPES) for _ in range(3))] for i in range(4)}

    def is_drawn(self, probability: float) -> bool:
        return self.random.random() < probability

    def generate_one_of(self, *choices: Callable[[], str]) -> str:
        return self.pick(choices)()

    def generate_literal(self, kind: str, null_probability: float = 0.1) -> str:
        return f"CAST({'NULL' if self.is_drawn(null_probability) else self.pick(VALUES[kind])} AS {kind})"

    def generate_setup(self) -> list[str]:
        statements = []
        for name, kinds in self.tables.items():
            count = self.pick([0, 1, 4, 6, 8, 8, 10])
            rows = ", ".join(
                f"({', '.join(self.generate_literal(kind, 0.2) for kind in kinds)})" for _ in range(max(count, 1))
            )
            empty = "" if count else " WHERE false"
            statements.append(f"CREATE TEMP VIEW {name} AS SELECT * FROM VALUES {rows} AS v(c0, c1, c2, c3){empty}")
        return statements

    def pick_column(self, scope: Scope, kind: str) -> str:
        candidates = [column.sql for column in scope if column.type == kind]
        return self.pick(candidates) if candidates else self.generate_literal(kind)

    def generate_value(self, scope: Scope, kind: str, depth: int = 1) -> str:
        if depth == 0 or self.is_drawn(0.7):
            return self.pick_column(scope, kind)
        first, second = (
            self.generate_value(scope, kind, depth - 1),
            self.pick([self.pick_column(scope, kind), self.generate_literal(kind)]),
        )
        typed_expressions = {
            "INT": [f"{first} % 2", f"try_add({first}, {second})", f"length({self.pick_column(scope, 'STRING')})"],
            "BIGINT": [f"{first} % 3", f"try_multiply({first}, {second})"],
            "STRING": [f"upper({first})", f"concat({first}, {second})", f"substr({first}, 1, 1)", f"trim({first})"],
            "DATE": [f"last_day({first})"],
        }
        generic_expressions = [f"{function}({first}, {second})" for function in ("coalesce", "nullif", "greatest")]
        return self.pick(
            [
                *typed_expressions.get(kind, []),
                *generic_expressions,
                f"if({self.generate_comparison(scope, scope)}, {first}, {second})",
            ]
        )

    def generate_comparison(self, left: Scope, right: Scope, operators: str = "= = = <=> <> < >=") -> str:
        first = self.pick(left)
        comparable = EXACT_NUMBERS if first.type in EXACT_NUMBERS else (first.type,)
        others = [column.sql for column in right if column.type in comparable and column != first]
        second = self.pick(others) if others else self.generate_literal(first.type)
        operand = self.generate_value(left, first.type) if self.is_drawn(0.1) else first.sql
        return f"{operand} {self.pick(operators.split())} {second}"

    def generate_condition(self, scope: Scope, depth: int = 2) -> str:
        if depth > 0 and self.is_drawn(0.35):
            first, connective = self.generate_condition(scope, depth - 1), self.pick(["AND", "OR", "OR"])
            joined = f"({first} {connective} {self.generate_condition(scope, depth - 1)})"
            return f"NOT {joined}" if self.is_drawn(0.2) else joined
        column = self.pick(scope)
        negation = self.pick(["", "NOT "])
        return self.generate_one_of(
            lambda: self.generate_comparison(scope, scope, "= <=> <> <> < >= <="),
            lambda: (
                f"{column.sql} {self.pick(['=', '<>', '<', '>=', '<=>'])} {self.generate_literal(column.type, 0.03)}"
            ),
            lambda: f"{self.generate_value(scope, column.type)} IS {negation}NULL",
            lambda: f"{column.sql} {negation}IN ({', '.join(self.generate_literal(column.type) for _ in range(2))})",
        )

    def generate_correlated_clauses(self, outer: Scope, depth: int) -> tuple[str, Scope]:
        """Returns the FROM and WHERE clauses of a subquery that refers to `outer`, and its scope."""
        source, scope = self.generate_source(depth - 1)
        conditions = [self.generate_comparison(scope, outer) for _ in range(self.pick([0, 1, 1, 1, 2]))]
        conditions += [self.generate_condition(scope, 1)] if self.is_drawn(0.3) else []
        return f"FROM {source}" + (f" WHERE {' AND '.join(conditions)}" if conditions else ""), scope

    def generate_scalar_subquery(self, outer: Scope, kind: str, depth: int) -> str:
        clauses, scope = self.generate_correlated_clauses(outer, depth)
        return f"(SELECT {self.generate_aggregate(scope, kind)} {clauses})"

    def generate_subquery_condition(self, outer: Scope, depth: int) -> str:
        clauses, scope = self.generate_correlated_clauses(outer, depth)
        column = self.pick(outer)
        negation = self.pick(["", "NOT "])
        return self.generate_one_of(
            lambda: f"{negation}EXISTS (SELECT 1 {clauses})",
            lambda: f"{column.sql} {negation}IN (SELECT {self.pick_column(scope, column.type)} {clauses})",
            lambda: (
                f"{column.sql} {self.pick(['=', '<', '>='])} {self.generate_scalar_subquery(outer, column.type, depth)}"
            ),
        )

    def generate_aggregate(self, scope: Scope, kind: str) -> str:
        distinct = self.pick(["", "", "DISTINCT "])
        if kind == "BIGINT":
            return self.pick(
                [
                    "count(*)",
                    f"count({distinct}{self.pick(scope).sql})",
                    f"sum({distinct}{self.pick_column(scope, 'INT')})",
                ]
            )
        return f"{self.pick(['min', 'max'])}({self.generate_value(scope, kind)})"

    def generate_source(self, depth: int) -> tuple[str, Scope]:
        self.alias_count += 1
        alias = f"a{self.alias_count}"
        if depth > 0 and self.is_drawn(0.4):
            kinds = ["INT", *(self.pick(TYPES) for _ in range(self.pick([1, 2])))]
            text = f"({self.generate_query(kinds, depth - 1)})"
        else:
            text, kinds = self.pick(list(self.tables.items()))
        return f"{text} {alias}", [Column(f"{alias}.c{i}", kind) for i, kind in enumerate(kinds)]

    def generate_joins(self, depth: int) -> tuple[str, Scope]:
        text, scope = self.generate_source(depth)
        for _ in range(self.pick([0, 1, 1, 2] if depth > 0 else [0, 0, 1])):
            right, right_scope = self.generate_source(depth)
            how = self.pick(JOINS)
            condition = (
                self.generate_comparison(scope, right_scope)
                if self.is_drawn(0.6)
                else f"{scope[0].sql} = {right_scope[0].sql}"
            )
            if self.is_drawn(0.4):
                condition += f" {self.pick(['AND', 'AND', 'OR'])} {self.generate_condition(scope + right_scope, 1)}"
            text += f" {how} JOIN {right} ON {condition}"
            scope = scope if how in ("SEMI", "ANTI") else scope + right_scope
        return text, scope

    def generate_window(self, scope: Scope, kind: str) -> str:
        over = (
            f"OVER (PARTITION BY {self.pick(scope).sql} ORDER BY {self.pick(scope).sql} {self.pick(['ASC', 'DESC'])})"
        )
        if kind == "INT":
            return f"{self.pick(['rank', 'dense_rank'])}() {over}"
        return f"{self.generate_aggregate(scope, kind).replace('DISTINCT ', '')} {over}"

    def generate_select(self, kinds: list[str], depth: int) -> str:
        source, scope = self.generate_joins(depth)
        conditions = [self.generate_condition(scope)] if self.is_drawn(0.4) else []
        if depth > 0 and self.is_drawn(0.35):
            conditions.append(self.generate_subquery_condition(scope, depth))
        clauses = f"FROM {source}" + (
            f" WHERE {self.pick([' AND ', ' AND ', ' OR ']).join(conditions)}" if conditions else ""
        )
        if self.is_drawn(0.25):
            keys = self.random.sample(scope, self.pick([0, 1, 1, 2]))
            items = [
                self.pick_column(keys, kind)
                if kind in (key.type for key in keys)
                else self.generate_aggregate(scope, kind)
                for kind in kinds
            ]
            if keys:
                clauses += " GROUP BY " + self.pick(["{}", "{}", "{}", "ROLLUP({})", "CUBE({})"]).format(
                    ", ".join(key.sql for key in keys)
                )
                clauses += f" HAVING count(*) {self.pick(['=', '>'])} 1" if self.is_drawn(0.2) else ""
        else:
            items = [self.generate_value(scope, kind, 2) for kind in kinds]
            if self.is_drawn(0.12):
                items[-1] = self.generate_window(scope, kinds[-1])
            elif depth > 0 and self.is_drawn(0.12):
                items[-1] = self.generate_scalar_subquery(scope, kinds[-1], depth)
        select_list = ", ".join(f"{item} AS c{i}" for i, item in enumerate(items))
        return f"SELECT {'DISTINCT ' if self.is_drawn(0.12) else ''}{select_list} {clauses}"

    def generate_query(self, kinds: list[str], depth: int) -> str:
        text = self.generate_select(kinds, depth)
        if self.is_drawn(0.2):
            operation = self.pick(["UNION", "UNION", "INTERSECT", "EXCEPT"]) + self.pick(["", " ALL"])
            text = f"({text}) {operation} ({self.generate_select(kinds, max(depth - 1, 0))})"
        if self.is_drawn(0.1):
            order = ", ".join(f"{i + 1} {self.pick(['ASC', 'DESC', 'ASC NULLS LAST'])}" for i in range(len(kinds)))
            text += f" ORDER BY {order} LIMIT {self.pick([1, 3, 5])}"
        return text
