import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** union pairs columns by position, and unionByName by name. The argument is the URL that `tenon serve` prints. */
public class Union {
  void main(String[] args) {
    SparkSession spark = SparkSession.builder().remote(args[0]).getOrCreate();
    Dataset<Row> first = spark.createDataFrame(
        List.of(RowFactory.create(1, "Alice"), RowFactory.create(2, "Bob")), StructType.fromDDL("id int, name string"));
    Dataset<Row> second = spark.createDataFrame(
        List.of(RowFactory.create("Charlie", 3), RowFactory.create("David", 4)),
        StructType.fromDDL("name string, id int"));

    IO.println("# By position, names meet numbers");
    try {
      first.union(second).show();
    } catch (NumberFormatException error) {
      IO.println(error.getMessage() + "\n");
    }

    IO.println("# By name");
    first.unionByName(second).show();
    spark.stop();
  }
}
