"""Checksum queries for comparing results. Every engine runs them on its result, the view `answer`."""

from collections.abc import Iterator

import pyarrow as pa

DUCKDB_MACROS = "CREATE MACRO size(list) AS len(list); CREATE MACRO try_element_at(list, i) AS list[i]"


def generate_checksum_terms(value: str, data_type: pa.DataType) -> Iterator[str]:
    """Yields numeric SQL expressions that together depend on most of the bytes of `value`."""
    if pa.types.is_struct(data_type):
        for field in data_type:
            yield from generate_checksum_terms(f"{value}.{field.name}", field.type)
    elif pa.types.is_list(data_type):
        yield f"size({value})"
        yield from generate_checksum_terms(f"try_element_at({value}, -1)", data_type.value_type)
    elif pa.types.is_string(data_type):
        text = f"CAST({value} AS VARCHAR(99))"
        yield f"length({text}) + ascii(right({text}, 1)) + ascii(substr({text}, 12))"
    elif pa.types.is_temporal(data_type):
        time = f"CAST({value} AS TIMESTAMP)"
        yield f"year({time}) + month({time}) * 31 + day({time}) + hour({time}) * 60 + second({time})"
    else:
        yield value


def build_checksum_query(schema: pa.Schema, is_sorted: bool) -> str:
    """Each column is weighted by v1, so that values in the wrong rows change the sums."""
    weight = "coalesce(v1, 1)" if "v1" in schema.names else "1"
    sums = ["count(*)"]
    for field in schema:
        sums.append(f"count({field.name})")
        sums += [
            f"sum(abs(CAST({term} AS DOUBLE)) * {weight})" for term in generate_checksum_terms(field.name, field.type)
        ]
    source = "(SELECT * FROM answer LIMIT 1000 OFFSET 50000) AS middle" if is_sorted else "answer"
    return f"SELECT {', '.join(f'CAST(coalesce({aggregate}, 0) AS DOUBLE)' for aggregate in sums)} FROM {source}"
