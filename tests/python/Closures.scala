import org.apache.spark.{SparkException, SparkThrowable}
import org.apache.spark.api.java.function.{FilterFunction, MapFunction}
import org.apache.spark.sql.{AnalysisException, Encoders, Row, SparkSession}
import org.apache.spark.sql.api.java.UDF1
import org.apache.spark.sql.functions.{col, udf}
import org.apache.spark.sql.types.StringType

case class Pet(name: String, kilos: Option[Int], toys: Seq[String])

object Closures {
  def assertRows[T](actual: Array[T], expected: T*): Unit = assert(actual.toSeq == expected, actual.mkString(", "))

  def captureError(action: => Any): Throwable =
    try { action; null } catch { case error: Throwable => error }

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().remote(args(0)).getOrCreate()
    spark.addArtifact(getClass.getProtectionDomain.getCodeSource.getLocation.toURI)
    import spark.implicits._

    val pets = Seq(Pet("tom", Some(4), Seq("ball", "yarn")), Pet("rex", None, Nil)).toDS()
    assertRows(pets.map(pet => pet.copy(name = pet.name.toUpperCase)).collect().map(_.name), "TOM", "REX")
    assertRows(pets.filter(_.kilos.isEmpty).collect(), Pet("rex", None, Nil))
    assertRows(pets.flatMap(_.toys).filter(_.startsWith("y")).collect(), "yarn")
    assertRows(pets.toDF().map(row => row.getAs[String]("name")).collect(), "tom", "rex")
    assertRows(pets.select(udf((name: String, kilos: Int) => name * kilos).apply(col("name"), col("kilos"))).collect(),
      Row("tomtomtomtom"), Row(null))
    assertRows(pets.joinWith(Seq("tom").toDS(), col("name") === col("value"), "left").collect().map(_._2), "tom", null)
    assert(spark.range(200000).map(_ * 2).filter(_ % 4 == 0).count() == 100000)
    assertRows(spark.range(200000).repartition(2).mapPartitions(rows => Iterator(rows.size)).collect(), 100000, 100000)
    assert(spark.range(200000).coalesce(1).map(_ * 2).distinct().count() == 200000)

    val names = pets.select("name").as(Encoders.STRING)
    val isTom: FilterFunction[String] = _ == "tom"
    val length: MapFunction[String, Integer] = _.length
    assertRows(names.filter(isTom).map(length, Encoders.INT).collect(), Integer.valueOf(3))
    val shout: UDF1[String, String] = _ + "!"
    spark.udf.register("shout", shout, StringType)
    assertRows(spark.sql("SELECT shout('hi')").collect(), Row("hi!"))

    val dates = spark.sql("SELECT DATE'2024-01-02' AS day")
    def getDateClasses() = dates.map(row => row.get(0).getClass.getName).collect()
    assertRows(getDateClasses(), "java.sql.Date")
    spark.conf.set("spark.sql.datetime.java8API.enabled", true)
    assertRows(getDateClasses(), "java.time.LocalDate")

    val closureError = captureError(names.map(name => name.toInt).collect())
    assert(closureError.isInstanceOf[SparkException] && closureError.getMessage.contains("Closures.scala"), closureError)
    val crashError = captureError(names.map { name => Runtime.getRuntime.halt(1); name }.collect())
    assert(crashError.getMessage.contains("died"), crashError)
    assertRows(names.map(_.head.toString).collect(), "t", "r")

    val analysisError = captureError(pets.select("nope").collect())
    assert(analysisError.isInstanceOf[AnalysisException] && analysisError.getMessage.contains("nope"), analysisError)
    assert(analysisError.asInstanceOf[SparkThrowable].getCondition == "UNRESOLVED_COLUMN.WITH_SUGGESTION")
    spark.stop()
    println("all as expected")
  }
}
