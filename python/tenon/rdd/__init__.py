"""PySpark's RDD API, as a layer over DataFrames.

The engine stores, exchanges and schedules blocks of pickled records. Python workers run the functions and compare the
keys, since only Python defines the equality of its objects.

Workers import this package, so it must not import `pyspark.sql.connect`, which loads gRPC.
"""
