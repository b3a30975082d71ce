"""Each type of join, in PySpark. Run it with `tenon run examples/join_types.py`, or unchanged on Spark."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("join types").master("local[2]").getOrCreate()
staff = spark.createDataFrame(
    [("Alice", 34, "HR"), ("Bob", 45, "IT"), ("Catherine", 29, "HR"), ("David", 36, "IT")],
    ["Name", "Age", "Department"],
)
pay = spark.createDataFrame([("HR", 3000), ("IT", 4000), ("Sales", 2800)], ["Department", "Salary"])

for how in ("inner", "left", "right", "full", "left_semi", "left_anti"):
    print(f"# {how}")
    staff.join(pay, on="Department", how=how).show()

spark.stop()
