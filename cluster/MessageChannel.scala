package org.apache.spark.tenon

import java.io.{BufferedInputStream, BufferedOutputStream, DataInputStream, DataOutputStream, InputStream, OutputStream}
import java.lang.Long.reverseBytes
import java.nio.charset.StandardCharsets.UTF_8

/** Exchanges messages, each a 64-bit little-endian length and then that many bytes. */
class MessageChannel(source: InputStream, sink: OutputStream) {
  private val in = new DataInputStream(new BufferedInputStream(source))
  private val out = new DataOutputStream(new BufferedOutputStream(sink))

  def receive(): Array[Byte] = {
    val message = new Array[Byte](Math.toIntExact(reverseBytes(in.readLong())))
    in.readFully(message)
    message
  }

  def receiveText(): String = new String(receive(), UTF_8)

  def send(message: Array[Byte]): Unit = {
    out.writeLong(reverseBytes(message.length))
    out.write(message)
    out.flush()
  }

  def sendText(text: String): Unit = send(text.getBytes(UTF_8))
}

/** Its message is Tenon's error condition, a space, and the error's message. */
class TenonError(message: String) extends Exception(message)
