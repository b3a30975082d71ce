import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.functions.col

/** Lines of text become tables through closures, and are joined. The argument is the URL that `tenon serve` prints. */
object TextLines {
  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().remote(args(0)).getOrCreate()
    // The closures run beside the server, which needs this program's jar for that.
    spark.addArtifact(getClass.getProtectionDomain.getCodeSource.getLocation.toURI)
    import spark.implicits._

    val users = spark.createDataset(Seq("1 tony 18", "2 reba 22", "3 mimi 20"))
      .map { line =>
        val words = line.split(" ")
        (words(0).toInt, words(1), words(2).toInt)
      }
      .toDF("id", "name", "age")
    val ages = spark.createDataset(Seq("18 young", "22 old"))
      .map { line =>
        val words = line.split(" ")
        (words(0).toInt, words(1))
      }
      .toDF("dage", "desc")

    users.createTempView("d1_t")
    ages.toDF("age", "desc").createTempView("d2_t")
    println("# SQL over views")
    spark.sql("select name,desc from d1_t join d2_t on d1_t.age = d2_t.age").show()

    for (how <- Seq("inner", "left", "right")) {
      println(s"# $how join on a condition")
      users.join(ages, col("age") === col("dage"), how).show()
    }
    spark.stop()
  }
}
