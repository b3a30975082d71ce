"""The errors for the parts of classic PySpark that Tenon lacks."""

from collections.abc import Container

from pyspark.errors import PySparkAttributeError

_SESSION_ADVICE = "Use the Python API of SparkSession, such as spark.conf, spark.catalog or spark.sql."
_ADVICE_BY_JVM_ATTRIBUTE = {
    "_jvm": "Replace the Java call with Python: `logging` for log4j, and `pyarrow.fs` for Hadoop's FileSystem.",
    "_gateway": "Replace the Java call with Python.",
    "_jsc": "For hadoopConfiguration().set(key, value), use spark.conf.set('spark.hadoop.' + key, value).",
    "_jconf": _SESSION_ADVICE,
    "_jsparkSession": _SESSION_ADVICE,
    "_jdf": "Use the Python API of DataFrame, such as df.schema.treeString(), df.explain() or df.show().",
    "_jrdd": "Use the Python API of RDD.",
}
JVM_ATTRIBUTES = frozenset(_ADVICE_BY_JVM_ATTRIBUTE)


def create_attribute_error(class_name: str, name: str, unsupported_names: Container[str] = ()) -> AttributeError:
    """Returns the error for the missing attribute `name`. `unsupported_names` are those that Spark's class has."""
    if name in JVM_ATTRIBUTES:
        error: AttributeError = PySparkAttributeError(
            f"`{class_name}.{name}` is a Java object, and Tenon has no JVM. {_ADVICE_BY_JVM_ATTRIBUTE[name]}",
            errorClass="JVM_ATTRIBUTE_NOT_SUPPORTED",
            messageParameters={"attr_name": name},
        )
        return error
    if name in unsupported_names:
        return AttributeError(f"Tenon does not support `{class_name}.{name}`. Use the DataFrame API.")
    return AttributeError(f"'{class_name}' object has no attribute '{name}'")
