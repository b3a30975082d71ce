import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectStreamClass;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.StandardProtocolFamily;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.encoders.AgnosticEncoder;
import org.apache.spark.sql.catalyst.encoders.AgnosticEncoders;
import org.apache.spark.sql.catalyst.encoders.RowEncoder;
import org.apache.spark.sql.connect.client.arrow.ArrowDeserializers;
import org.apache.spark.sql.connect.client.arrow.ArrowSerializer;
import org.apache.spark.sql.connect.common.UdfPacket;
import org.apache.spark.sql.internal.SqlApiConf;
import org.apache.spark.sql.internal.SqlApiConfHelper;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;
import org.sparkproject.org.apache.arrow.memory.BufferAllocator;
import org.sparkproject.org.apache.arrow.vector.ipc.ArrowStreamReader;
import scala.Option;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Runs one session's Java and Scala closures, a thread for each connection. docs/architecture.md has the protocol.
 *
 * <p>It loads the client's own Spark jar, whose older versions do not run on Java 25, so it keeps to the syntax of Java 17.
 */
public final class Worker {
  private static final int OUTPUT_ROW_COUNT = 1 << 16;
  private static final BufferAllocator ALLOCATOR = ArrowUtils.rootAllocator();
  private static final Map<List<String>, ClassLoader> LOADERS = new ConcurrentHashMap<>();
  private static final ThreadLocal<Boolean> USES_JAVA_TIME = ThreadLocal.withInitial(() -> false);

  private final DataInputStream input;
  private final DataOutputStream output;

  private Worker(SocketChannel connection) {
    input = new DataInputStream(Channels.newInputStream(connection));
    output = new DataOutputStream(Channels.newOutputStream(connection));
  }

  public static void main(String[] args) throws IOException {
    installSqlConf();
    Path address = Path.of(args[0]);
    var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(address));
    new Thread(() -> accept(listener)).start();
    System.in.readAllBytes();
    Files.deleteIfExists(address);
    Files.deleteIfExists(address.getParent());
    Runtime.getRuntime().halt(0);
  }

  /** Makes Spark's row encoders follow the session's spark.sql.datetime.java8API.enabled. */
  private static void installSqlConf() {
    SqlApiConf defaults = SqlApiConf.get();
    InvocationHandler handler = (proxy, method, arguments) ->
        method.getName().equals("datetimeJava8ApiEnabled") ? USES_JAVA_TIME.get() : method.invoke(defaults, arguments);
    var conf = (SqlApiConf) Proxy.newProxyInstance(SqlApiConf.class.getClassLoader(), new Class<?>[] {SqlApiConf.class}, handler);
    SqlApiConfHelper.setConfGetter(() -> conf);
  }

  private static void accept(ServerSocketChannel listener) {
    try {
      while (true) {
        SocketChannel connection = listener.accept();
        new Thread(() -> {
          try (connection) {
            new Worker(connection).serve();
          } catch (IOException closed) {
            // The server closed the connection.
          }
        }).start();
      }
    } catch (IOException error) {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  private byte[] receive() throws IOException {
    return input.readNBytes(Math.toIntExact(Long.reverseBytes(input.readLong())));
  }

  private String receiveText() throws IOException {
    return new String(receive(), StandardCharsets.UTF_8);
  }

  private void send(byte[] message) throws IOException {
    output.writeLong(Long.reverseBytes(message.length));
    output.write(message);
  }

  /** Returns the next rows of a partition, or no bytes at its end. */
  private byte[] requestInput() {
    try {
      send("input".getBytes(StandardCharsets.UTF_8));
      return receive();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private void sendOutput(byte[] rows) {
    try {
      send("output".getBytes(StandardCharsets.UTF_8));
      send(rows);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private void serve() throws IOException {
    send(new byte[0]);
    Map<String, Closure> closures = new HashMap<>();
    while (true) {
      if (receiveText().equals("forget")) closures.clear();
      String key = receiveText();
      boolean isNew = !closures.containsKey(key);
      List<String> description = isNew ? List.of(receiveText().split("\n")) : null;
      byte[] code = isNew ? receive() : null;
      if (isNew) receive(); // Skips the output schema, which the closure's encoder provides.
      byte[] rows = receive();
      byte[] result;
      try {
        if (isNew) closures.put(key, new Closure(description, code));
        result = closures.get(key).run(rows, this);
      } catch (Throwable error) {
        send(formatError(error).getBytes(StandardCharsets.UTF_8));
        return;
      }
      send(new byte[0]);
      send(result);
    }
  }

  private static String formatError(Throwable error) {
    var text = new StringWriter();
    if (error instanceof ClassNotFoundException) {
      text.write("Upload the program's classes with spark.addArtifact, or add them to TENON_JVM_CLASSPATH.\n");
    }
    (error instanceof InvocationTargetException ? error.getCause() : error).printStackTrace(new PrintWriter(text));
    return text.toString();
  }

  private static final class Closure {
    private final boolean takesIterator;
    private final String zone;
    private final boolean usesJavaTime;
    private final ClassLoader loader;
    private final UdfPacket packet;
    private final List<AgnosticEncoder<?>> parameters;

    /** The description's lines are the role, the time zone, whether rows hold java.time classes, and then the class path. */
    Closure(List<String> description, byte[] code) throws IOException, ClassNotFoundException {
      takesIterator = description.get(0).equals("partitions");
      zone = description.get(1);
      usesJavaTime = Boolean.parseBoolean(description.get(2));
      List<String> paths = description.subList(3, description.size());
      URL[] urls = new URL[paths.size()];
      for (int i = 0; i < urls.length; i++) urls[i] = Path.of(paths.get(i)).toUri().toURL();
      loader = LOADERS.computeIfAbsent(paths, unused -> new URLClassLoader(urls, ClassLoader.getSystemClassLoader()));
      Thread.currentThread().setContextClassLoader(loader);
      packet = (UdfPacket) new ObjectInputStream(new ByteArrayInputStream(code)) {
        @Override
        protected Class<?> resolveClass(ObjectStreamClass type) throws ClassNotFoundException {
          Class<?> primitive = PRIMITIVES.get(type.getName());
          return primitive != null ? primitive : Class.forName(type.getName(), false, loader);
        }
      }.readObject();
      parameters = CollectionConverters.asJava(packet.inputEncoders());
    }

    private static final Map<String, Class<?>> PRIMITIVES = Map.of(
        "boolean", boolean.class, "byte", byte.class, "short", short.class, "int", int.class, "long", long.class,
        "float", float.class, "double", double.class, "char", char.class, "void", void.class);

    /** Each column, named _1, _2 and so on, holds the objects of one encoder. */
    private static AgnosticEncoder<Row> createRowEncoder(List<AgnosticEncoder<?>> encoders) {
      List<AgnosticEncoders.EncoderField> fields = new ArrayList<>();
      for (AgnosticEncoder<?> encoder : encoders) {
        String name = "_" + (fields.size() + 1);
        fields.add(new AgnosticEncoders.EncoderField(name, encoder, true, Metadata.empty(), Option.empty(), Option.empty()));
      }
      return new AgnosticEncoders.RowEncoder(CollectionConverters.asScala(fields).toSeq());
    }

    /** A Row, or a parameter of a Java UDF, declares no encoder, so it uses the encoder of the column's type. */
    private AgnosticEncoder<Row> createInputEncoder(byte[] rows) throws IOException {
      StructType schema;
      try (var reader = new ArrowStreamReader(new ByteArrayInputStream(rows), ALLOCATOR)) {
        schema = ArrowUtils.fromArrowSchema(reader.getVectorSchemaRoot().getSchema());
      }
      var generic = ((AgnosticEncoders.RowEncoder) RowEncoder.encoderFor(schema)).fields();
      List<AgnosticEncoder<?>> encoders = new ArrayList<>();
      for (int i = 0; i < schema.size(); i++) {
        AgnosticEncoder<?> declared = i < parameters.size() ? parameters.get(i) : null;
        boolean isGeneric = declared == null || declared.isPrimitive() || declared.dataType().equals(new StructType());
        encoders.add(isGeneric ? generic.apply(i).enc() : declared);
      }
      return createRowEncoder(encoders);
    }

    /** As in Spark, NULL for a primitive parameter gives NULL. */
    private boolean hasNullPrimitive(Row row) {
      for (int i = 0; i < parameters.size(); i++) {
        if (parameters.get(i).isPrimitive() && row.isNullAt(i)) return true;
      }
      return false;
    }

    private Object getFirstValue(Row row) {
      if (hasNullPrimitive(row)) throw new NullPointerException("Cannot pass NULL for a parameter of the type " + parameters.get(0).clsTag());
      return row.get(0);
    }

    private Method findApplyMethod(int arity) throws ReflectiveOperationException {
      Class<?>[] types = new Class<?>[arity];
      Arrays.fill(types, Object.class);
      return Class.forName("scala.Function" + arity).getMethod("apply", types);
    }

    private void call(Iterator<Row> rows, Consumer<Object> emit) throws ReflectiveOperationException {
      if (takesIterator) {
        var results = (Iterator<?>) findApplyMethod(1).invoke(packet.function(), rows.map(this::getFirstValue));
        while (results.hasNext()) emit.accept(results.next());
        return;
      }
      Method apply = null;
      while (rows.hasNext()) {
        Row row = rows.next();
        Object[] values = new Object[row.size()];
        Arrays.setAll(values, row::get);
        if (apply == null) apply = findApplyMethod(values.length);
        emit.accept(hasNullPrimitive(row) ? null : apply.invoke(packet.function(), values));
      }
    }

    /** Returns the serializer's rows as an Arrow stream, and clears it. */
    private static byte[] takeRows(ArrowSerializer<Row> results) {
      var stream = new ByteArrayOutputStream();
      results.writeIpcStream(stream);
      results.reset();
      return stream.toByteArray();
    }

    byte[] run(byte[] bytes, Worker worker) throws Exception {
      Thread.currentThread().setContextClassLoader(loader);
      USES_JAVA_TIME.set(usesJavaTime);
      var results = new ArrowSerializer<>(createRowEncoder(List.of(packet.outputEncoder())), ALLOCATOR, zone, false);
      Stream<byte[]> inputs =
          Stream.iterate(bytes, message -> message.length > 0, previous -> takesIterator ? worker.requestInput() : new byte[0]);
      Iterator<byte[]> streams = CollectionConverters.asScala(inputs.iterator());
      int[] resultCount = {0};
      try (var rows = ArrowDeserializers.deserializeFromArrow(streams, createInputEncoder(bytes), ALLOCATOR, zone)) {
        call(rows, result -> {
          results.append(RowFactory.create(new Object[] {result}));
          if (++resultCount[0] % OUTPUT_ROW_COUNT == 0) worker.sendOutput(takeRows(results));
        });
        return takeRows(results);
      } finally {
        results.close();
      }
    }
  }
}
