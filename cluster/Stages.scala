package org.apache.spark.tenon

import java.io.File
import java.nio.{ByteBuffer, ByteOrder}
import java.util.concurrent.ConcurrentLinkedDeque

import org.apache.spark._
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.ShuffleHandle
import org.apache.spark.util.CollectionAccumulator

/** A range of partitions in the shuffle output of a range of map tasks. */
case class ShuffleRead(shuffle: ShuffleHandle, firstTask: Int, endTask: Int, firstPartition: Int, endPartition: Int) {
  def readBlocks(context: TaskContext): Iterator[Array[Byte]] = {
    val metrics = context.taskMetrics().createTempShuffleReadMetrics()
    SparkEnv.get.shuffleManager
      .getReader[Int, Array[Byte]](shuffle, firstTask, endTask, firstPartition, endPartition, context, metrics)
      .read()
      .map(_._2)
  }
}

class TaskPartition(val index: Int, val reads: Seq[ShuffleRead], val task: Array[Byte]) extends Partition

/** The key of each shuffle block is its partition id. */
class PartitionIdPartitioner(val numPartitions: Int) extends Partitioner {
  def getPartition(key: Any): Int = key.asInstanceOf[Int]
}

/** Spark runs the earlier stages again for any of their output that has been lost. */
abstract class TaskRdd[T: reflect.ClassTag](sc: SparkContext, inputs: Seq[Dependency[_]], @transient taskPartitions: Seq[TaskPartition])
    extends RDD[T](sc, inputs) {
  protected def getPartitions: Array[Partition] = taskPartitions.toArray
}

/** Returns shuffle blocks unchanged. */
class FetchRdd(sc: SparkContext, input: Dependency[_], @transient taskPartitions: Seq[TaskPartition])
    extends TaskRdd[Array[Byte]](sc, Seq(input), taskPartitions) {
  def compute(split: Partition, context: TaskContext): Iterator[Array[Byte]] =
    split.asInstanceOf[TaskPartition].reads.iterator.flatMap(_.readBlocks(context))
}

/** Runs each task in a native process. */
class StageRdd(sc: SparkContext, inputs: Seq[Dependency[_]], @transient taskPartitions: Seq[TaskPartition], stage: Broadcast[Array[Byte]])
    extends TaskRdd[(Int, Array[Byte])](sc, inputs, taskPartitions) {

  /** The updates of Python's accumulators, each with the index of its task. */
  val accumulatorUpdates: CollectionAccumulator[(Int, Array[Byte])] = context.collectionAccumulator

  def compute(split: Partition, context: TaskContext): Iterator[(Int, Array[Byte])] =
    TaskProcess.acquire().run(stage, split.asInstanceOf[TaskPartition], context, updates => accumulatorUpdates.add((split.index, updates)))
}

/** One `tenon tasks` process, which is reused for later tasks unless its task fails or is interrupted. */
class TaskProcess(home: File) {
  private val process = {
    val program = new File(home, "bin/tenon")
    // Spark unpacks an archive without its permissions.
    program.setExecutable(true)
    val builder = new ProcessBuilder(program.getPath, "tasks")
    builder.environment().put("LD_LIBRARY_PATH", new File(home, "lib").getPath)
    builder.environment().put("TENON_LOCAL_DIR", util.Utils.getOrCreateLocalRootDirs(SparkEnv.get.conf).head)
    builder.redirectError(ProcessBuilder.Redirect.INHERIT).start()
  }
  private val channel = new MessageChannel(process.getInputStream, process.getOutputStream)
  private var lastStageId = -1L
  @volatile private var runningTask: Option[TaskContext] = None

  // Nothing else interrupts a thread that is reading from a pipe.
  private val watcher = new Thread(() =>
    while (!process.waitFor(100, java.util.concurrent.TimeUnit.MILLISECONDS))
      if (runningTask.exists(_.isInterrupted())) process.destroyForcibly()
  )
  watcher.setDaemon(true)
  watcher.start()

  def run(
      stage: Broadcast[Array[Byte]],
      partition: TaskPartition,
      context: TaskContext,
      addUpdates: Array[Byte] => Unit
  ): Iterator[(Int, Array[Byte])] = {
    runningTask = Some(context)
    context.addTaskCompletionListener[Unit](_ => if (runningTask.contains(context)) process.destroyForcibly())
    channel.send(if (lastStageId == stage.id) Array.emptyByteArray else stage.value)
    lastStageId = stage.id
    channel.send(partition.task)
    channel.send(TaskProcess.wrapLittleEndian(new Array[Byte](16)).putLong(partition.index).putLong(TaskProcess.concurrentTaskCount).array())
    for (read <- partition.reads) {
      read.readBlocks(context).foreach(channel.send)
      channel.send(Array.emptyByteArray)
    }
    val blocks = Iterator.continually(channel.receive()).takeWhile(_.nonEmpty)
    blocks.map(block => (TaskProcess.wrapLittleEndian(channel.receive()).getLong().toInt, block)) ++ finish(addUpdates)
  }

  private def finish(addUpdates: Array[Byte] => Unit): Iterator[Nothing] = {
    val error = channel.receiveText()
    if (error.nonEmpty) throw new TenonError(error)
    val updates = channel.receive()
    if (updates.nonEmpty) addUpdates(updates)
    runningTask = None
    TaskProcess.idleProcesses.push(this)
    Iterator.empty
  }
}

object TaskProcess {
  private val idleProcesses = new ConcurrentLinkedDeque[TaskProcess]

  /** YARN unpacks an archive into the working directory, and the other masters among the application's files. */
  private lazy val home = Seq(new File(SparkFiles.get("tenon")), new File("tenon")).find(_.exists()).get.getAbsoluteFile

  private lazy val concurrentTaskCount = {
    val conf = SparkEnv.get.conf
    val cores = conf.getInt("spark.executor.cores", Runtime.getRuntime.availableProcessors())
    math.max(1, countTaskSlots(cores, conf))
  }

  /** Returns how many tasks run at once on `coreCount` cores. `spark.task.cpus` may be a fraction, such as 0.5. */
  def countTaskSlots(coreCount: Int, conf: SparkConf): Int =
    BigDecimal(coreCount).quot(BigDecimal(conf.get("spark.task.cpus", "1").trim)).toInt

  def acquire(): TaskProcess = Option(idleProcesses.poll()).getOrElse(new TaskProcess(home))

  def wrapLittleEndian(bytes: Array[Byte]): ByteBuffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN)
}
