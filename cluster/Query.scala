package org.apache.spark.tenon

import java.io.IOException
import java.nio.ByteBuffer
import java.nio.channels.{Channels, SocketChannel}
import java.util.UUID

import scala.collection.mutable
import scala.concurrent.duration._
import scala.concurrent.{Await, Future}
import scala.jdk.CollectionConverters._
import scala.util.control.NonFatal

import org.apache.spark._
import org.apache.spark.broadcast.Broadcast

/** Serves one connection, which is one query. When it closes, the query's tasks stop and its shuffles are dropped. */
class Query(sc: SparkContext, connection: SocketChannel) extends Runnable {
  private type Shuffle = ShuffleDependency[Int, Array[Byte], Array[Byte]]

  private val channel = new MessageChannel(Channels.newInputStream(connection), Channels.newOutputStream(connection))
  private val jobGroupId = UUID.randomUUID().toString
  private val shuffles = mutable.ArrayBuffer[Shuffle]()
  private val broadcasts = mutable.ArrayBuffer[Broadcast[_]]()
  private val tracker = SparkEnv.get.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
  private val FetchBytes = 32L << 20

  def run(): Unit =
    try while (true) serve(channel.receiveText().split(' ').toList)
    catch { case _: IOException => }
    finally {
      connection.close()
      sc.cancelJobGroup(jobGroupId)
      for (cleaner <- sc.cleaner; shuffle <- shuffles) cleaner.doCleanupShuffle(shuffle.shuffleId, blocking = false)
      broadcasts.foreach(_.unpersist())
    }

  private def serve(request: List[String]): Unit = request match {
    case List("slots") => sendResponse(Seq(Driver.awaitTaskSlots(sc)))
    case List("stage", taskCount, partitionCount) =>
      sendResponse(try runStage(taskCount.toInt, partitionCount.toInt) finally channel.sendText(""))
    case List("fetch", shuffle) => sendResponse(try fetch(shuffles(shuffle.toInt)) finally channel.sendText(""))
  }

  private def sendResponse(values: => Seq[Long]): Unit = channel.sendText(
    try values.mkString(" ")
    catch {
      case disconnected: IOException => throw disconnected
      case NonFatal(error) =>
        val causes = Iterator.iterate(error)(_.getCause).takeWhile(_ != null)
        causes.find(_.isInstanceOf[TenonError]).map(_.getMessage).getOrElse {
          "CLUSTER_FAILED " + String.valueOf(error.getMessage).linesIterator.next()
        }
    }
  )

  /** Waits for `job`. Tenon sends nothing meanwhile, so a readable connection means that it has disconnected. */
  private def await[T](job: Future[T]): T = {
    connection.configureBlocking(false)
    try
      while (!job.isCompleted) {
        if (connection.read(ByteBuffer.allocate(1)) != 0) throw new IOException("The query was cancelled.")
        scala.util.Try(Await.ready(job, 50.millis))
      }
    finally connection.configureBlocking(true)
    job.value.get.get
  }

  private def runStage(taskCount: Int, partitionCount: Int): Seq[Long] = {
    sc.setJobGroup(jobGroupId, channel.receiveText(), interruptOnCancel = true)
    val description = sc.broadcast(channel.receive())
    broadcasts += description
    val inputs = mutable.LinkedHashSet[Shuffle]()
    val taskPartitions = for (index <- 0 until taskCount) yield {
      val reads = channel.receiveText().split(' ').filter(_.nonEmpty).map(_.toInt).grouped(5).toList.map { read =>
        inputs += shuffles(read(0))
        ShuffleRead(shuffles(read(0)).shuffleHandle, read(1), read(2), read(3), read(4))
      }
      new TaskPartition(index, reads, channel.receive())
    }
    val stage = new StageRdd(sc, inputs.toList, taskPartitions, description)
    shuffles += new Shuffle(stage, new PartitionIdPartitioner(partitionCount))
    val statistics = await(sc.submitMapStage(shuffles.last))
    // A task that succeeded more than once counts once.
    for ((_, updates) <- stage.accumulatorUpdates.value.asScala.distinctBy(_._1).sortBy(_._1)) channel.send(updates)
    (shuffles.size - 1L) +: statistics.bytesByPartitionId.toSeq
  }

  /** For each task, the attempt whose output is kept, and the size of each of its partitions. */
  private def getMapOutputs(shuffle: Shuffle): Seq[(Long, Seq[Long])] = {
    val statuses = tracker.shuffleStatuses(shuffle.shuffleId).withMapStatuses(_.toList)
    if (!statuses.contains(null))
      return statuses.map(status => (status.mapId, (0 until shuffle.partitioner.numPartitions).map(status.getSizeForBlock)))
    await(sc.submitMapStage(shuffle))
    getMapOutputs(shuffle)
  }

  /** Splits the indices of `sizes` into consecutive ranges of about FetchBytes each. */
  private def splitIntoRanges(sizes: Seq[Long]): Seq[(Int, Int)] = {
    var bytes = 0L
    val starts = sizes.indices.filter { i =>
      val startsRange = i == 0 || (sizes(i) > 0 && bytes + sizes(i) > FetchBytes)
      bytes = if (startsRange) sizes(i) else bytes + sizes(i)
      startsRange
    }
    starts.zip(starts.tail :+ sizes.size)
  }

  private def fetch(shuffle: Shuffle): Seq[Long] = {
    sc.setJobGroup(jobGroupId, "Fetch", interruptOnCancel = true)
    val outputs = getMapOutputs(shuffle).toIndexedSeq
    val reads = splitIntoRanges(outputs.map(_._2.sum)).flatMap { case (first, end) =>
      val partitionRanges =
        if (end - first == 1) splitIntoRanges(outputs(first)._2) else Seq((0, shuffle.partitioner.numPartitions))
      partitionRanges.map { case (from, until) => ShuffleRead(shuffle.shuffleHandle, first, end, from, until) }
    }
    for (readGroup <- reads.grouped(4)) {
      val taskPartitions =
        readGroup.zipWithIndex.map { case (read, index) => new TaskPartition(index, Seq(read), Array.emptyByteArray) }
      val blocks = await(new FetchRdd(sc, shuffle, taskPartitions).collectAsync())
      // A retried task may have split its rows into blocks at other boundaries.
      val currentOutputs = getMapOutputs(shuffle).toIndexedSeq
      def wasRetried(task: Int) = currentOutputs(task)._1 != outputs(task)._1
      if (readGroup.exists(read => read.firstPartition > 0 && wasRetried(read.firstTask)))
        throw new TenonError("CLUSTER_FAILED An executor was lost while its rows were being passed on. Run the query again.")
      blocks.sortBy(getTaskAndSequence).foreach(channel.send)
    }
    Nil
  }

  private def getTaskAndSequence(block: Array[Byte]): (Long, Long) = {
    val header = TaskProcess.wrapLittleEndian(block)
    (header.getLong(0), header.getLong(8))
  }
}
