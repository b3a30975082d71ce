"""Generates the benchmark's tables from a seed."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from zlib import crc32

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Keys = npt.NDArray[np.int64]
Columns = dict[str, object]
KeyColumns = Callable[[Keys], Columns]


def make_labels(prefix: str, keys: Keys, suffix: str = "") -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(keys).cast(pa.string()), suffix, "")


def scatter_keys(keys: Keys) -> Keys:
    """Spreads distinct keys over all 64 bits, keeping them distinct."""
    mixed = keys.astype(np.uint64) * np.uint64(0xBF58476D1CE4E5B9)
    return ((mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x94D049BB133111EB)).view(np.int64)


def make_dates(days: Keys) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32())


def make_uuids(keys: Keys) -> pa.Array:
    digits = np.stack([scatter_keys(keys), scatter_keys(~keys)], axis=1).tobytes().hex().encode()
    text = np.insert(np.frombuffer(digits, np.uint8).reshape(-1, 32), [8, 12, 16, 20], ord("-"), axis=1)
    return (
        pa.Array.from_buffers(pa.binary(36), len(keys), [None, pa.py_buffer(text.tobytes())])
        .cast(pa.binary())
        .cast(pa.string())
    )


def make_decimals(keys: Keys) -> pa.Array:
    return pc.multiply(pa.array(keys * 7919).cast(pa.decimal128(19)), Decimal("0.01")).cast(pa.decimal128(18, 2))


def make_four_keys(keys: Keys) -> Columns:
    return {
        "k": scatter_keys(keys // 3000),
        "k2": make_dates(keys // 100 % 30 + 20_000),
        "k3": make_labels("store ", keys // 4 % 25),
        "k4": (keys % 4).astype(np.int32),
    }


class DataGenerator:
    def __init__(self, row_count: int, seed: int) -> None:
        self.row_count = n = row_count
        self.seed = seed
        self.random = np.random.default_rng(seed)
        self.generators: dict[str, Callable[[], Columns]] = {
            "x": lambda: self.generate_db_benchmark(n, levels=3, right=False),
            "small": lambda: self.generate_db_benchmark(self.get_level_size(1), levels=1, right=True),
            "medium": lambda: self.generate_db_benchmark(self.get_level_size(2), levels=2, right=True),
            "big": lambda: self.generate_db_benchmark(n, levels=3, right=True),
            "dense_facts": lambda: self.generate_facts(k=self.generate_uniform(n // 4, n)),
            "dense_items": lambda: self.generate_items(k=self.generate_unique(n // 5, key_count=n * 3 // 10)),
            "sparse_facts": lambda: self.generate_facts(k=scatter_keys(self.generate_uniform(n * 18 // 100, n))),
            "sparse_items": lambda: self.generate_items(
                k=scatter_keys(self.generate_unique(n * 16 // 100, key_count=n * 18 // 100))
            ),
            "zipf_facts": lambda: self.generate_facts(k=scatter_keys((self.random.zipf(1.2, n) - 1) % (n * 18 // 100))),
            "rare_facts": lambda: self.generate_facts(k=scatter_keys(self.generate_uniform(n * 16, n))),
            "repeated_facts": lambda: self.generate_facts(k=scatter_keys(self.generate_uniform(n // 10, n))),
            "repeated_items": lambda: self.generate_items(k=scatter_keys(self.generate_uniform(n // 10, n * 3 // 10))),
            "sorted_facts": lambda: self.generate_facts(k=np.sort(self.generate_uniform(n // 4, n)) * 37),
            "sorted_items": lambda: self.generate_items(k=np.sort(self.generate_unique(n // 5, key_count=n // 4)) * 37),
            "complete_facts": lambda: self.generate_facts(k=scatter_keys(self.generate_uniform(n // 10, n))),
            "complete_items": lambda: self.generate_items(
                k=scatter_keys(self.generate_unique(n // 10, key_count=n // 10))
            ),
            "date_facts": lambda: self.generate_facts(k=make_dates(self.generate_uniform(4000, n) + 17_000)),
            "date_items": lambda: self.generate_items(
                k=make_dates(self.generate_unique(3650, key_count=4000) + 17_000)
            ),
            "wide_facts": lambda: (
                self.generate_facts(k=self.generate_uniform(n * 11 // 1000, n // 5))
                | self.generate_payload("a", n // 5)
            ),
            "wide_items": lambda: (
                self.generate_items(k=self.generate_unique(n // 100, n * 11 // 1000))
                | self.generate_payload("b", n // 100)
            ),
            "star_facts": lambda: self.generate_facts(
                **{f"k{i}": self.generate_uniform(self.get_star_size(i), n) for i in range(1, 5)}
            ),
            **{f"star_dimension_{i}": partial(self.generate_star_dimension, i) for i in range(1, 5)},
            "events": lambda: self.generate_events(n),
            "documents": lambda: self.generate_documents(n // 5),
        }
        self.add_pair("string", lambda keys: {"k": make_labels("customer-", scatter_keys(keys), "@example.com")})
        self.add_pair("pair", lambda keys: {"k": keys // 100 * 7919, "k2": keys % 100 * 31 + 20_000_000})
        self.add_pair("decimal", lambda keys: {"k": make_decimals(keys)})
        self.add_pair("uuid", lambda keys: {"k": make_uuids(keys)})
        self.add_pair("quad", make_four_keys)
        self.add_pair("nullable", lambda keys: {"k": scatter_keys(keys)}, lambda columns, _: self.add_nulls(columns))
        self.add_pair("nested", lambda keys: {"k": keys}, self.add_nested_columns)

    def generate_files(self, name: str) -> list[pa.Table]:
        """Returns the contents of each file of the table `name`."""
        self.random = np.random.default_rng([self.seed, crc32(name.encode())])
        return self.generate_drifting_files() if name == "drifting" else [pa.table(self.generators[name]())]

    def add_pair(
        self, family: str, make_keys: KeyColumns, finish: Callable[[Columns, str], Columns] = lambda columns, _: columns
    ) -> None:
        """Registers a fact table, and an item table of a tenth the size that 90% of the facts match."""
        n, key_count = self.row_count, self.row_count * 11 // 100
        self.generators[f"{family}_facts"] = lambda: finish(
            self.generate_facts(**make_keys(self.generate_uniform(key_count, n))), "fact"
        )
        self.generators[f"{family}_items"] = lambda: finish(
            self.generate_items(**make_keys(self.generate_unique(n // 10, key_count))), "item"
        )

    def generate_uniform(self, distinct_count: int, row_count: int) -> Keys:
        return self.random.integers(0, distinct_count, row_count)

    def generate_unique(self, row_count: int, key_count: int) -> Keys:
        return self.random.permutation(key_count)[:row_count]

    def generate_amounts(self, row_count: int) -> npt.NDArray[np.float64]:
        return np.round(self.random.uniform(0, 100, row_count), 6)

    def generate_lists(self, row_count: int) -> pa.Array:
        offsets = np.concatenate([[0], np.cumsum(self.generate_uniform(5, row_count))]).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, self.generate_uniform(100, int(offsets[-1])).astype(np.int32))

    def generate_facts(self, **keys: object) -> Columns:
        return {**keys, "v1": self.generate_amounts(pa.table(keys).num_rows)}

    def generate_items(self, **keys: object) -> Columns:
        row_count = pa.table(keys).num_rows
        return {
            **keys,
            "kind": self.generate_uniform(1000, row_count).astype(np.int32),
            "v2": self.generate_amounts(row_count),
        }

    def add_nulls(self, columns: Columns) -> Columns:
        row_count = pa.table(columns).num_rows
        return {
            name: pa.array(values, mask=self.generate_uniform(20, row_count) == 0) for name, values in columns.items()
        }

    def add_nested_columns(self, columns: Columns, side: str) -> Columns:
        row_count = pa.table(columns).num_rows
        location = pa.StructArray.from_arrays(
            [self.generate_amounts(row_count), make_labels("zone ", self.generate_uniform(500, row_count))],
            ["x", "zone"],
        )
        return columns | {f"{side}_place": location, f"{side}_tags": self.generate_lists(row_count)}

    def generate_payload(self, prefix: str, row_count: int) -> Columns:
        def generate_column(i: int) -> object:
            integers = self.generate_uniform(10 ** (i % 7 + 1), row_count)
            return [
                integers,
                integers.astype(np.int32),
                integers / 8,
                make_dates(integers % 9000),
                make_labels("t", integers),
            ][i % 5]

        return {f"{prefix}{i}": generate_column(i) for i in range(25)}

    def get_star_size(self, dimension: int) -> int:
        return max(20, self.row_count // 10**dimension)

    def generate_star_dimension(self, i: int) -> Columns:
        keys = self.generate_unique(self.get_star_size(i) * 19 // 20, key_count=self.get_star_size(i))
        return {f"k{i}": keys, f"name{i}": make_labels("name ", keys), f"size{i}": self.generate_amounts(len(keys))}

    def generate_events(self, row_count: int) -> Columns:
        accounts = self.generate_uniform(row_count // 10 + 1, row_count)
        times = pa.array(self.generate_uniform(10**8, row_count) + 1_600_000_000, pa.timestamp("s"))
        return {
            "id": self.generate_unique(row_count, key_count=row_count) * 3,
            "account": accounts.astype(np.int32),
            "email": make_labels("user.", accounts * 7919 % 10**8, "@example.com"),
            "city": make_labels("City ", self.generate_uniform(100, row_count)),
            "digits": make_labels("", self.generate_uniform(10**7, row_count)),
            **self.add_nulls({"n": (self.generate_uniform(2000, row_count) - 1000).astype(np.int32)}),
            "day": times.cast(pa.date32()),
            "time": times.cast(pa.timestamp("us")),
            "stamp": times.cast(pa.string()),
            "tags": self.generate_lists(row_count),
            # No value is half way between two roundings, where engines may differ.
            "v1": self.generate_amounts(row_count) + 1e-7,
        }

    def generate_documents(self, row_count: int) -> Columns:
        events = self.generate_events(row_count)
        return self.add_nested_columns({name: events[name] for name in ("id", "email", "city", "n", "v1")}, "its")

    def generate_drifting_files(self) -> list[pa.Table]:
        """Returns 1,000 files with schema drift: columns are added, removed and reordered."""
        files = []
        for i in range(1000):
            row_count = self.row_count // 10_000 + 1
            extras = list(self.generate_payload("c", row_count).items())[i // 50 : i // 50 + 6]
            columns = [
                ("id", self.generate_uniform(10**9, row_count)),
                ("v1", self.generate_amounts(row_count)),
                *extras,
            ]
            files.append(pa.table(dict(columns[::-1] if i % 100 < 30 else columns)))
        return files

    def get_level_size(self, level: int) -> int:
        return max(10, self.row_count // 1000 ** (3 - level))

    def generate_db_benchmark(self, row_count: int, levels: int, right: bool) -> Columns:
        """The join tables of H2O.ai's db-benchmark: three keys of growing size, 90% of them on both sides."""
        keys: list[Keys] = []
        for level in range(1, levels + 1):
            size = self.get_level_size(level)
            values = np.random.default_rng([self.seed, level]).permutation(size * 11 // 10) + 1
            side_keys = values[size // 10 :] if right else values[:size]
            keys.append(
                self.random.permutation(np.concatenate([side_keys, self.random.choice(side_keys, row_count - size)]))
            )
        integers: Columns = {f"id{i + 1}": key.astype(np.int32) for i, key in enumerate(keys)}
        strings: Columns = {f"id{i + 4}": make_labels("id", key) for i, key in enumerate(keys)}
        return {**integers, **strings, "v2" if right else "v1": self.generate_amounts(row_count)}
