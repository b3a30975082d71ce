"""Adds the API of classic PySpark to its Spark Connect client. Sessions of other servers keep their behavior."""

from __future__ import annotations

import atexit
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import pyspark
from pyspark.sql import context as sql_context
from pyspark.sql.connect import functions as F
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import CachedRemoteRelation
from pyspark.sql.connect.readwriter import DataFrameReader
from pyspark.sql.connect.session import SparkSession

from tenon import sessions
from tenon.errors import JVM_ATTRIBUTES, create_attribute_error
from tenon.import_hooks import call_after_import
from tenon.rdd.context import SparkContext, get_context
from tenon.rdd.dataframes import DataFrameRDD, create_dataframe
from tenon.rdd.exports import export_classes
from tenon.rdd.pairs import RDD
from tenon.rdd.text_files import convert_to_text_dataframe


def _override_method(owner: type, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a method with the decorated function, which gets the original one as its first argument."""
    original = getattr(owner, name)

    def install(function: Callable[..., Any]) -> None:
        setattr(owner, name, wraps(original)(lambda *args, **kwargs: function(original, *args, **kwargs)))

    return install


def _patch_session() -> None:
    @_override_method(SparkSession, "__getattr__")
    def get_attribute(original: Callable[..., Any], session: Any, name: str) -> Any:
        if name in ("sparkContext", "_sc") and sessions.is_private_session(session):
            return get_context(session)
        if name in JVM_ATTRIBUTES and sessions.is_private_session(session):
            raise create_attribute_error("SparkSession", name)
        return original(session, name)

    @_override_method(SparkSession, "createDataFrame")
    def create_from_rdd(original: Callable[..., Any], session: Any, data: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(data, RDD):
            return original(session, data, *args, **kwargs)
        if data.context is not get_context(session):
            data = get_context(session).parallelize(data.collect())
        return create_dataframe(data, *args, **kwargs)

    def get_session_of_context(_class: type, sparkContext: SparkContext, *_args: Any, **_kwargs: Any) -> Any:
        return sparkContext._session

    pyspark.sql.SparkSession.__new__ = get_session_of_context
    pyspark.sql.SparkSession.newSession = SparkSession.newSession  # pyspark-client lacks it in this class.


def _patch_sql_context() -> None:
    def initialize(self: Any, sparkContext: SparkContext, sparkSession: Any = None, *_args: Any) -> None:
        self._sc = sparkContext
        self.sparkSession = sparkSession or sparkContext._session

    for context_class in (sql_context.SQLContext, sql_context.HiveContext):
        context_class.__init__ = initialize
    # Its own method passes defaults that make the client warn.
    sql_context.SQLContext.createDataFrame = lambda self, *args, **kwargs: self.sparkSession.createDataFrame(
        *args, **kwargs
    )
    sql_context.SQLContext.getOrCreate = classmethod(lambda cls, sc=None: cls(sc or SparkContext.getOrCreate()))
    sql_context.SQLContext.tables = lambda self, dbName=None: self.sql(
        f"SHOW TABLES{f' IN {dbName}' if dbName else ''}"
    )
    sql_context.SQLContext.tableNames = lambda self, dbName=None: [
        row.tableName for row in self.tables(dbName).collect()
    ]


def _patch_dataframe() -> None:
    @_override_method(DataFrame, "__getattr__")
    def get_attribute(original: Callable[..., Any], dataframe: Any, name: str) -> Any:
        if name == "_jdf" and sessions.is_private_session(dataframe.sparkSession):
            raise create_attribute_error("DataFrame", name)
        return original(dataframe, name)

    @_override_method(DataFrame, "toJSON")
    def convert_to_json(original: Callable[..., Any], dataframe: Any, use_unicode: bool = True) -> Any:
        if not sessions.is_private_session(dataframe.sparkSession):
            return original(dataframe)
        texts = dataframe.select(F.to_json(F.struct("*"))).rdd
        return texts.map(lambda row: row[0] if use_unicode else row[0].encode())

    def get_rdd(dataframe: Any) -> RDD:
        # For a session of another server, the attribute `sparkContext` raises PySpark's error.
        return DataFrameRDD(dataframe.sparkSession.sparkContext, dataframe)

    DataFrame.rdd = property(get_rdd)


def _read_from_rdd(original: Callable[..., Any], reader: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
    return original(reader, convert_to_text_dataframe(path) if isinstance(path, RDD) else path, *args, **kwargs)


def _disable_checkpoint_finalizers() -> None:
    """At exit, each would retry its call to the private server, which has ended, for ten minutes."""
    del CachedRemoteRelation.__del__


def _patch_delta_lake(module: ModuleType) -> None:
    # Another package may have the same name, and Delta Lake has had a Connect client only since version 4.0.
    if hasattr(module, "DeltaTable") and find_spec("delta.connect"):
        from tenon.delta_tables import install_delta_table

        install_delta_table()


@cache
def install_classic_api() -> None:
    atexit.register(_disable_checkpoint_finalizers)
    export_classes()
    _patch_session()
    _patch_sql_context()
    _patch_dataframe()
    call_after_import("delta", _patch_delta_lake)
    for format_name in ("json", "csv"):
        _override_method(DataFrameReader, format_name)(_read_from_rdd)
