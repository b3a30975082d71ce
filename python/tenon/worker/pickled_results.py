"""Converts the results of a UDF with `useArrow=False`, which Spark pickles and then converts in the JVM."""

import array
import datetime
import decimal
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyspark.sql.types import DataType, Row

from tenon.worker.arrow_types import is_variant
from tenon.worker.errors import UnpicklingError
from tenon.worker.values import ArrayBuilder, Converter, has_only_type

PythonTypes = type | tuple[type, ...]

_SEQUENCE_TYPES = (list, tuple, array.array)
_TEMPORAL_TYPES = (datetime.date, datetime.time, datetime.timedelta)
_SCALAR_TYPES = (int, float, complex, str, bytes, bytearray, decimal.Decimal, *_TEMPORAL_TYPES)
# The JVM cannot unpickle a value of any other type.
_UNPICKLED_TYPES = (dict, set, *_SEQUENCE_TYPES, *_SCALAR_TYPES)
_LONG_RANGE = range(-(1 << 63), 1 << 63)


def _format_java_double(value: float) -> str:
    if not math.isfinite(value):
        return str(decimal.Decimal(value))
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return str(value)
    mantissa, exponent = f"{decimal.Decimal(str(value)).normalize():E}".split("E")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}E{int(exponent)}"


def _format_java_string(value: Any) -> str:
    if type(value) is str:
        return value
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return _format_java_double(value)
    if isinstance(value, list | tuple | set):
        return "[" + ", ".join(map(_format_java_string, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_format_java_string(k)}={_format_java_string(v)}" for k, v in value.items()) + "}"
    return str(value)


def _create_integer_converter(bit_width: int) -> Converter:
    """Keeps the low `bit_width` bits of a value that fits in a Java long."""
    half = 1 << (bit_width - 1)

    def convert(value: int) -> int | None:
        if isinstance(value, bool) or not _LONG_RANGE.start <= value < _LONG_RANGE.stop:
            return None
        return (value + half) % (2 * half) - half

    return convert


def _create_decimal_converter(arrow_type: pa.DataType) -> Converter:
    context = decimal.Context(prec=arrow_type.precision, rounding=decimal.ROUND_HALF_UP, traps=[])
    unit = decimal.Decimal(1).scaleb(-arrow_type.scale)

    def convert(value: decimal.Decimal) -> decimal.Decimal:
        rounded = value.quantize(unit, context=context)
        if not rounded.is_finite():
            raise ValueError(f"The result {value} does not fit decimal({arrow_type.precision},{arrow_type.scale}).")
        return rounded

    return convert


def _create_struct_converter(arrow_type: pa.DataType) -> Converter:
    fields = [_create_converter(field.type) for field in arrow_type]

    def convert(values: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(values) != len(fields):
            raise ValueError(f"The function returned {len(values)} values for a struct of {len(fields)} fields.")
        return tuple(convert_field(value) for convert_field, value in zip(fields, values, strict=True))

    return convert


def _get_elements(sequence: Any) -> Any:
    """Java's bytes are signed."""
    return array.array("b", sequence) if isinstance(sequence, bytes | bytearray) else sequence


def _get_conversion_rule(arrow_type: pa.DataType) -> tuple[PythonTypes, Converter]:
    """Returns the Python types that `arrow_type` accepts after `DataType.toInternal`, and their converter."""
    if pa.types.is_integer(arrow_type) or pa.types.is_temporal(arrow_type):
        return int, _create_integer_converter(arrow_type.bit_width)
    if pa.types.is_floating(arrow_type):
        return float, float
    if pa.types.is_boolean(arrow_type):
        return bool, bool
    if pa.types.is_string(arrow_type):
        return object, _format_java_string
    if pa.types.is_binary(arrow_type):
        return (bytes, bytearray, str), lambda value: value
    if pa.types.is_decimal(arrow_type):
        return decimal.Decimal, _create_decimal_converter(arrow_type)
    if is_variant(arrow_type):
        return dict, dict
    if pa.types.is_struct(arrow_type):
        return tuple, _create_struct_converter(arrow_type)
    if pa.types.is_map(arrow_type):
        key, item = _create_converter(arrow_type.key_type), _create_converter(arrow_type.item_type)
        return dict, lambda value: [(key(k), item(v)) for k, v in value.items()]
    if pa.types.is_list(arrow_type):
        element = _create_converter(arrow_type.value_type)
        return (*_SEQUENCE_TYPES, bytes, bytearray), lambda value: [element(v) for v in _get_elements(value)]
    return (), lambda _: None


def _create_converter(arrow_type: pa.DataType) -> Converter:
    accepted_types, convert_accepted = _get_conversion_rule(arrow_type)

    def convert(value: Any) -> Any:
        if value is None:
            return None
        # For a struct, `toInternal` has replaced a Row with a tuple.
        is_row = isinstance(value, Row)
        if isinstance(value, accepted_types) and not is_row:
            return convert_accepted(value)
        if is_row or not isinstance(value, _UNPICKLED_TYPES):
            raise UnpicklingError(
                f"A function with useArrow=False cannot return a value of {type(value)} as {arrow_type}. "
                "Spark raises net.razorvine.pickle.PickleException for it."
            )
        return None

    return convert


def _get_exact_type(arrow_type: pa.DataType) -> type | None:
    """Returns the Python type whose values need no converter, unless they are out of range."""
    if pa.types.is_integer(arrow_type) or pa.types.is_temporal(arrow_type):
        return int
    if pa.types.is_floating(arrow_type):
        return float
    return {pa.string(): str, pa.bool_(): bool, pa.binary(): bytes}.get(arrow_type)


def create_pickled_result_builder(return_type: DataType, arrow_type: pa.DataType) -> ArrayBuilder:
    """As in Spark, a result of another built-in type than `return_type` is NULL."""
    convert = _create_converter(arrow_type)

    exact_type = _get_exact_type(arrow_type)

    def build_array(results: Sequence[Any]) -> pa.Array:
        values = list(map(return_type.toInternal, results)) if return_type.needConversion() else results
        if exact_type and has_only_type(values, exact_type):
            with suppress(OverflowError, pa.ArrowInvalid):
                return pa.array(values, arrow_type)
        return pa.array([convert(value) for value in values], arrow_type)

    return build_array
