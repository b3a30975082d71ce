// In Spark's package, since reading part of a shuffle and running a map stage alone are private to it.
package org.apache.spark.tenon

import java.net.{InetSocketAddress, Socket, StandardProtocolFamily, URI, UnixDomainSocketAddress}
import java.nio.channels.ServerSocketChannel
import java.nio.file.Paths

import scala.util.Try

import org.apache.spark.util.Utils
import org.apache.spark.{SparkConf, SparkContext}

/** Runs the stages that Tenon sends to its socket, until its standard input closes. */
object Driver {
  private val StartupTimeoutMillis = 20000

  def main(args: Array[String]): Unit = {
    val socket = Paths.get(args(0))
    val sc = connect(new SparkConf())
    val listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(socket))
    startDaemonThread(() => while (true) startDaemonThread(new Query(sc, listener.accept())))
    startDaemonThread { () =>
      while (!sc.isStopped) Thread.sleep(200)
      System.exit(1)
    }
    while (System.in.read() >= 0) {}
    Utils.deleteRecursively(socket.getParent.toFile)
    System.exit(0)
  }

  /** Returns the cluster's task slots. Waits for executors to register, so that the plan is not sized for only the first. */
  def awaitTaskSlots(sc: SparkContext): Long = {
    while (sc.statusTracker.getExecutorInfos.length < 2 && System.currentTimeMillis() < sc.startTime + StartupTimeoutMillis)
      Thread.sleep(50)
    math.max(2, TaskProcess.countTaskSlots(sc.defaultParallelism, sc.getConf))
  }

  /** Fails fast on an unreachable standalone master, which Spark retries for a minute and then reports without a cause. */
  private def connect(conf: SparkConf): SparkContext = {
    val master = conf.get("spark.master")
    if (!master.startsWith("spark://")) return new SparkContext(conf)

    @volatile var isConnected = false
    startDaemonThread { () =>
      Thread.sleep(StartupTimeoutMillis)
      if (!isConnected) exitWithError(s"$master does not answer as a Spark master.")
    }
    val attempts = Utils.parseStandaloneMasterUrls(master).map(new URI(_)).map { address =>
      Try(Utils.tryWithResource(new Socket())(_.connect(new InetSocketAddress(address.getHost, address.getPort), 5000)))
    }
    if (attempts.forall(_.isFailure)) exitWithError(s"The master $master cannot be reached: ${attempts.head.failed.get}.")
    val sc = new SparkContext(conf)
    isConnected = true
    sc
  }

  private def exitWithError(reason: String): Unit = {
    System.err.println(reason)
    Runtime.getRuntime.halt(1)
  }

  private def startDaemonThread(action: Runnable): Unit = {
    val thread = new Thread(action)
    thread.setDaemon(true)
    thread.start()
  }
}
