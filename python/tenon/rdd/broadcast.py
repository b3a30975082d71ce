"""Broadcast variables, which each worker deserializes once."""

from __future__ import annotations

import pickle
import uuid
from collections import OrderedDict
from pathlib import Path
from typing import Any

from pyspark.errors import PySparkRuntimeError

from tenon.driver_directory import create_subdirectory
from tenon.rdd.blocks import serialize_value

# A larger value is passed in a file if possible, since a function is sent again with each query.
_MAX_INLINE_BYTES = 64 << 10
_MAX_CACHED_VALUE_COUNT = 16

_values_by_id: OrderedDict[str, Any] = OrderedDict()


class Broadcast:
    def __init__(self, value: Any, has_local_workers: bool) -> None:
        self._id = uuid.uuid4().hex
        self._value = value
        serialized = serialize_value(value)
        self._source: bytes | Path | None = serialized
        if has_local_workers and len(serialized) > _MAX_INLINE_BYTES:
            self._source = create_subdirectory("broadcasts") / self._id
            self._source.write_bytes(serialized)

    def __class_getitem__(cls, _value_type: Any) -> type:
        return cls

    def __getstate__(self) -> dict[str, Any]:
        if self._source is None:
            raise PySparkRuntimeError(f"The broadcast variable {self._id} was used after `destroy`.")
        return {"_id": self._id, "_source": self._source}

    def _load_value(self) -> Any:
        if self._id not in _values_by_id:
            serialized: Any = self._source.read_bytes() if isinstance(self._source, Path) else self._source
            _values_by_id[self._id] = pickle.loads(serialized)
            if len(_values_by_id) > _MAX_CACHED_VALUE_COUNT:
                _values_by_id.popitem(last=False)
        return _values_by_id[self._id]

    @property
    def value(self) -> Any:
        try:
            return self._value
        except AttributeError:
            self._value = self._load_value()
            return self._value

    def unpersist(self, blocking: bool = False) -> None:
        """Has no effect, since a worker evicts its oldest values."""

    def destroy(self, blocking: bool = False) -> None:
        if isinstance(self._source, Path):
            self._source.unlink()
        self._source = None
