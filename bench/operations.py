"""The operators other than joins, and forty common functions, timed in memory."""

from collections.abc import Callable
from typing import Any

from workload import Workload


def make_operator_workload(name: str, sql: str, polars: Callable[[Any, Any], Any], is_sorted: bool = False) -> Workload:
    return Workload(name, {"t": "events"}, sql, polars, is_sorted=is_sorted)


def make_group_by(name: str, *keys: str) -> Workload:
    return make_operator_workload(
        f"group by {name}",
        f"SELECT {', '.join(keys)}, sum(v1) AS v1, max(n) AS n, count(*) AS c FROM t GROUP BY ALL",
        lambda pl, t: t.group_by(keys).agg(pl.col("v1").sum(), pl.col("n").max(), c=pl.len()),
    )


def make_distinct(name: str, *keys: str) -> Workload:
    return make_operator_workload(
        f"distinct {name}", f"SELECT DISTINCT {', '.join(keys)} FROM t", lambda pl, t: t.select(keys).unique()
    )


def make_sort(name: str, *keys: str) -> Workload:
    columns = ["id", "account", "email", "v1"]
    return make_operator_workload(
        f"sort by {name}",
        f"SELECT {', '.join(columns)} FROM t ORDER BY {', '.join(keys)}",
        lambda pl, t: t.sort(keys).select(columns),
        is_sorted=True,
    )


def make_window(name: str, sql: str, polars: Callable[[Any], Any]) -> Workload:
    return make_operator_workload(
        f"window: {name}", f"SELECT v1, {sql} AS w FROM t", lambda pl, t: t.select("v1", w=polars(pl))
    )


def make_call(sql: str, polars: Callable[[Any], Any], duckdb_sql: str | None = None) -> Workload:
    """`polars` takes the module, in which `col` has an attribute for each column."""
    query = "SELECT {} AS y FROM t".format
    return Workload(sql, {"t": "events"}, query(sql), lambda pl, t: t.select(y=polars(pl)), query(duckdb_sql or sql))


BY_ACCOUNT = "OVER (PARTITION BY account ORDER BY id)"

OPERATORS = [
    make_group_by("100 strings", "city"),
    make_group_by("two small keys", "city", "day"),
    make_group_by("a tenth as many integers", "account"),
    make_group_by("a tenth as many strings", "email"),
    make_group_by("a unique key", "id"),
    make_operator_workload(
        "count distinct, by group",
        "SELECT city, count(DISTINCT account) AS c FROM t GROUP BY city",
        lambda pl, t: t.group_by("city").agg(c=pl.col("account").n_unique()),
    ),
    make_distinct("integers", "account"),
    make_distinct("strings", "email"),
    make_distinct("pairs", "account", "city"),
    make_sort("an integer", "id"),
    make_sort("a double and an integer", "v1", "id"),
    make_sort("a string and an integer", "email", "id"),
    make_operator_workload(
        "top 100",
        "SELECT id, email, v1 FROM t ORDER BY v1, id LIMIT 100",
        lambda pl, t: t.sort("v1", "id").head(100).select("id", "email", "v1"),
    ),
    make_window("row_number", f"row_number() {BY_ACCOUNT}", lambda pl: pl.col.id.rank("ordinal").over("account")),
    make_window("lag", f"lag(n) {BY_ACCOUNT}", lambda pl: pl.col.n.shift().over("account", order_by="id")),
    make_window("running sum", f"sum(v1) {BY_ACCOUNT}", lambda pl: pl.col.v1.cum_sum().over("account", order_by="id")),
    make_window(
        "share of a group", "v1 / sum(v1) OVER (PARTITION BY city)", lambda pl: pl.col.v1 / pl.col.v1.sum().over("city")
    ),
]

FUNCTIONS = [
    make_call("n * 2 + account", lambda pl: pl.col.n * 2 + pl.col.account),
    make_call("abs(n)", lambda pl: pl.col.n.abs()),
    make_call("round(v1, 2)", lambda pl: pl.col.v1.round(2, mode="half_away_from_zero")),
    make_call("floor(v1)", lambda pl: pl.col.v1.floor()),
    make_call("sqrt(v1)", lambda pl: pl.col.v1.sqrt()),
    make_call("ln(v1 + 1)", lambda pl: (pl.col.v1 + 1).log()),
    make_call("pow(v1, 1.5)", lambda pl: pl.col.v1.pow(1.5)),
    make_call("greatest(n, account)", lambda pl: pl.max_horizontal("n", "account")),
    make_call("coalesce(n, 0)", lambda pl: pl.col.n.fill_null(0)),
    make_call("n IS NULL", lambda pl: pl.col.n.is_null()),
    make_call("n IN (1, 5, 70, 900)", lambda pl: pl.col.n.is_in([1, 5, 70, 900])),
    make_call(
        "CASE WHEN v1 < 30 THEN n ELSE account END", lambda pl: pl.when(pl.col.v1 < 30).then("n").otherwise("account")
    ),
    make_call("CAST(id AS STRING)", lambda pl: pl.col.id.cast(pl.String)),
    make_call("CAST(digits AS INT)", lambda pl: pl.col.digits.cast(pl.Int32)),
    make_call("length(email)", lambda pl: pl.col.email.str.len_chars()),
    make_call("upper(email)", lambda pl: pl.col.email.str.to_uppercase()),
    make_call("lower(city)", lambda pl: pl.col.city.str.to_lowercase()),
    make_call("trim(email)", lambda pl: pl.col.email.str.strip_chars(" ")),
    make_call("substring(email, 6, 8)", lambda pl: pl.col.email.str.slice(5, 8)),
    make_call("concat(city, digits)", lambda pl: pl.col.city + pl.col.digits),
    make_call("concat_ws('-', email, city)", lambda pl: pl.concat_str("email", "city", separator="-")),
    make_call("lpad(digits, 10, '0')", lambda pl: pl.col.digits.str.pad_start(10, "0")),
    make_call("replace(email, '@', ' at ')", lambda pl: pl.col.email.str.replace_all("@", " at ", literal=True)),
    make_call("split(email, '@')", lambda pl: pl.col.email.str.split("@")),
    make_call("contains(email, '77')", lambda pl: pl.col.email.str.contains("77", literal=True)),
    make_call("email LIKE 'user.1%'", lambda pl: pl.col.email.str.starts_with("user.1")),
    make_call(
        "email RLIKE '7[0-4]+@'", lambda pl: pl.col.email.str.contains("7[0-4]+@"), "regexp_matches(email, '7[0-4]+@')"
    ),
    make_call("regexp_extract(email, '([0-9]+)@', 1)", lambda pl: pl.col.email.str.extract("([0-9]+)@")),
    make_call(
        "regexp_replace(email, '[0-9]+', '#')",
        lambda pl: pl.col.email.str.replace_all("[0-9]+", "#"),
        "regexp_replace(email, '[0-9]+', '#', 'g')",
    ),
    make_call("year(day)", lambda pl: pl.col.day.dt.year()),
    make_call("month(day)", lambda pl: pl.col.day.dt.month()),
    make_call("hour(time)", lambda pl: pl.col.time.dt.hour()),
    make_call("date_add(day, 30)", lambda pl: pl.col.day + pl.duration(days=30), "day + 30"),
    make_call(
        "datediff(day, DATE '2020-01-01')",
        lambda pl: (pl.col.day - pl.date(2020, 1, 1)).dt.total_days(),
        "day - DATE '2020-01-01'",
    ),
    make_call("date_trunc('month', time)", lambda pl: pl.col.time.dt.truncate("1mo")),
    make_call("to_date(time)", lambda pl: pl.col.time.dt.date(), "time::DATE"),
    make_call(
        "to_timestamp(stamp, 'yyyy-MM-dd HH:mm:ss')",
        lambda pl: pl.col.stamp.str.to_datetime("%Y-%m-%d %H:%M:%S"),
        "strptime(stamp, '%Y-%m-%d %H:%M:%S')",
    ),
    make_call(
        "date_format(time, 'yyyy-MM-dd HH:mm')",
        lambda pl: pl.col.time.dt.strftime("%Y-%m-%d %H:%M"),
        "strftime(time, '%Y-%m-%d %H:%M')",
    ),
    make_call("unix_timestamp(time)", lambda pl: pl.col.time.dt.epoch("s"), "epoch_ms(time) // 1000"),
    make_call("array_contains(tags, 7)", lambda pl: pl.col.tags.list.contains(7)),
]
