"""Puts the classes of this package in the namespace of PySpark, in the driver and in its workers."""

import sys

import pyspark
from pyspark.sql import context as sql_context

from tenon.rdd import broadcast, context, files, pairs
from tenon.rdd.context import SparkContext

# For each class: the name of its module in the package `pyspark`, and its module here.
_CLASS_MODULES = {
    "SparkContext": ("context", context),
    "RDD": ("rdd", pairs),
    "SparkFiles": ("files", files),
    "Broadcast": ("broadcast", broadcast),
}


def export_classes() -> None:
    """Makes imports such as `from pyspark import SparkContext` give Tenon's classes."""
    if hasattr(pyspark, "core"):
        # The program may have imported the classes of the full package already.
        pyspark.core.context.SparkContext.__new__ = lambda _, *args, **kwargs: SparkContext(*args, **kwargs)
        pyspark.core.context.SparkContext.getOrCreate = SparkContext.getOrCreate
        pyspark.core.files.SparkFiles.get = files.SparkFiles.get
        pyspark.core.files.SparkFiles.getRootDirectory = files.SparkFiles.getRootDirectory
    for class_name, (module_name, module) in _CLASS_MODULES.items():
        setattr(pyspark, class_name, getattr(module, class_name))
        setattr(pyspark, module_name, module)
        sys.modules[f"pyspark.{module_name}"] = module
    pyspark.SQLContext = sql_context.SQLContext
    pyspark.HiveContext = sql_context.HiveContext
    # `from pyspark import *` fails on a name that pyspark-client lists but lacks.
    pyspark.__all__ = [name for name in pyspark.__all__ if hasattr(pyspark, name)]
