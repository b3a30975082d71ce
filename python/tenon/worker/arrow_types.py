"""Rewrites and checks Arrow types."""

from collections.abc import Callable, Iterable

import pyarrow as pa
from pyspark.errors import PySparkRuntimeError
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import DataType

FieldTransform = Callable[[pa.Field], pa.Field]

_LARGE_TYPES = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}


def get_spark_type(arrow_type: pa.DataType) -> DataType:
    return from_arrow_type(arrow_type, prefer_timestamp_ntz=True)


def is_variant(arrow_type: pa.DataType) -> bool:
    return pa.types.is_struct(arrow_type) and any(b"variant" in (field.metadata or {}) for field in arrow_type)


def _transform_field(field: pa.Field, transform: FieldTransform) -> pa.Field:
    """Applies `transform` to the nested fields, and then to `field`. A variant has none."""
    arrow_type = field.type
    if pa.types.is_map(arrow_type):
        key = _transform_field(arrow_type.key_field, transform).with_nullable(False)
        arrow_type = pa.map_(key, _transform_field(arrow_type.item_field, transform))
    elif pa.types.is_list(arrow_type):
        arrow_type = pa.list_(_transform_field(arrow_type.value_field, transform))
    elif pa.types.is_struct(arrow_type) and not is_variant(arrow_type):
        arrow_type = pa.struct([_transform_field(child, transform) for child in arrow_type])
    return transform(field.with_type(arrow_type))


def make_nullable(fields: Iterable[pa.Field]) -> pa.Schema:
    return pa.schema([_transform_field(field, lambda nested: nested.with_nullable(True)) for field in fields])


def cast_to_large_types(rows: pa.Table) -> pa.Table:
    """Gives strings and binaries 64-bit offsets."""

    def enlarge(field: pa.Field) -> pa.Field:
        return field.with_type(_LARGE_TYPES.get(field.type, field.type))

    schema = pa.schema([_transform_field(field, enlarge) for field in rows.schema])
    return rows if schema == rows.schema else rows.cast(schema)


def _has_forbidden_null(values: pa.Array, field: pa.Field) -> bool:
    if not field.nullable and values.null_count:
        return True
    if pa.types.is_map(field.type):
        children = [(values.keys, field.type.key_field), (values.items, field.type.item_field)]
    elif pa.types.is_list(field.type):
        children = [(values.flatten(), field.type.value_field)]
    elif pa.types.is_struct(field.type):
        children = list(zip(values.drop_null().flatten(), field.type, strict=True))
    else:
        return False
    return any(_has_forbidden_null(*child) for child in children)


def create_null_error(column_name: str) -> Exception:
    error: Exception = PySparkRuntimeError(
        f"[NOT_NULL_ASSERT_VIOLATION] A value in the result column '{column_name}' is null, "
        "but its declared type is not nullable."
    )
    return error


def create_null_check(schema: pa.Schema) -> Callable[[pa.Table], None]:
    """The check raises if a table has a null where `schema` allows none."""
    indices = [index for index, field in enumerate(schema) if field != make_nullable([field]).field(0)]

    def check_nulls(rows: pa.Table) -> None:
        for index in indices:
            if any(_has_forbidden_null(chunk, schema.field(index)) for chunk in rows.column(index).chunks):
                raise create_null_error(schema.field(index).name)

    return check_nulls


def is_assignable(source: pa.Field, target: pa.Field) -> bool:
    """Whether they have the same names and types, and `target` is nullable wherever `source` is."""
    if (source.nullable and not target.nullable) or source.type.id != target.type.id:
        return False
    if not pa.types.is_nested(source.type):
        return bool(get_spark_type(source.type) == get_spark_type(target.type))
    sources, targets = ([field.type.field(i) for i in range(field.type.num_fields)] for field in (source, target))
    if pa.types.is_struct(source.type) and [field.name for field in sources] != [field.name for field in targets]:
        return False
    return all(map(is_assignable, sources, targets))
