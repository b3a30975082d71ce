"""Accumulators. A worker writes the updates of each successful call to a file, which the driver merges when read."""

from __future__ import annotations

import copy
import itertools
import pickle
import secrets
import threading
import time
from typing import Any

from pyspark import accumulators, cloudpickle

from tenon.driver_directory import create_subdirectory, get_subdirectory

_DEFAULT_PARAMETERS = (
    (int, accumulators.INT_ACCUMULATOR_PARAM),
    (float, accumulators.FLOAT_ACCUMULATOR_PARAM),
    (complex, accumulators.COMPLEX_ACCUMULATOR_PARAM),
)

_ids = itertools.count()
# The updates in this worker since its last `flush_accumulators`, by accumulator id.
_pending_updates: dict[int, Any] = {}


def _get_directory_name(accumulator_id: int) -> str:
    return f"accumulators/{accumulator_id}"


class Accumulator(accumulators.Accumulator):  # type: ignore[misc]
    """In a worker, `_deserialized` is true, and the base class refuses to access the total."""

    def __init__(self, value: Any, parameter: Any) -> None:
        self.aid = next(_ids)
        self.accum_param = parameter
        self._total = value
        self._deserialized = False
        self._lock = threading.Lock()
        self._directory = create_subdirectory(_get_directory_name(self.aid))

    def __reduce__(self) -> Any:
        zero = self.accum_param.zero(self._total)
        state = {"aid": self.aid, "accum_param": self.accum_param, "_total": zero, "_deserialized": True}
        return object.__new__, (Accumulator,), state

    def _merge_updates(self) -> None:
        if self._deserialized:
            return
        with self._lock:
            for path in sorted(self._directory.glob("*.update")):
                self._total = self.accum_param.addInPlace(self._total, pickle.loads(path.read_bytes()))
                path.unlink()

    # The methods of the base class access the total through this.
    @property
    def _value(self) -> Any:
        self._merge_updates()
        return self._total

    @_value.setter
    def _value(self, value: Any) -> None:
        self._merge_updates()
        self._total = value

    def add(self, term: Any) -> None:
        if self._deserialized:
            update = _pending_updates[self.aid] if self.aid in _pending_updates else copy.deepcopy(self._total)
            _pending_updates[self.aid] = self.accum_param.addInPlace(update, term)
            return
        with self._lock:
            self._total = self.accum_param.addInPlace(self._total, term)


def create_accumulator(value: Any, parameter: Any) -> Accumulator:
    if parameter is not None:
        return Accumulator(value, parameter)
    for value_type, default_parameter in _DEFAULT_PARAMETERS:
        if isinstance(value, value_type):
            return Accumulator(value, default_parameter)
    raise TypeError(f"No default accumulator param for type {type(value)}. Pass an AccumulatorParam.")


def flush_accumulators() -> None:
    """Publishes this worker's updates. The rename keeps the driver from reading an incomplete file."""
    while _pending_updates:
        accumulator_id, total = _pending_updates.popitem()
        directory = get_subdirectory(_get_directory_name(accumulator_id))
        directory.mkdir(parents=True, exist_ok=True)  # On an executor it does not exist yet.
        path = directory / f"{time.time_ns()}-{secrets.token_hex(8)}"
        path.write_bytes(cloudpickle.dumps(total))
        path.rename(path.with_suffix(".update"))
