#!/usr/bin/env bash
# Starts Spark's driver for Tenon: submit.sh TENON_HOME [SPARK_SUBMIT_OPTION]... SOCKET
set -euo pipefail

home=$1
socket=${!#}
options=("${@:2:$#-2}")
source_directory=$home/share/tenon/cluster
python=${PYSPARK_PYTHON:-python3}

if [ -z "${SPARK_HOME:-}" ]; then
  SPARK_HOME=$("$python" -c 'import importlib.util as u; print(u.find_spec("pyspark").submodule_search_locations[0])' 2>/dev/null) || true
fi
if [ ! -d "$SPARK_HOME/jars" ]; then
  echo "Spark was not found. Set SPARK_HOME, or install the pyspark package (not pyspark-client) for $python." >&2
  exit 1
fi
export SPARK_HOME
java=${JAVA_HOME:+$JAVA_HOME/bin/}java
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tenon/cluster
mkdir -p "$cache"

# ensure_cached FILE COMMAND...: unless FILE is in the cache, COMMAND creates it at "$temporary_file".
ensure_cached() {
  [ -e "$1" ] && touch -c "$1" && return
  work_directory=$(mktemp -d "$cache/work_directory.XXXXXX")
  temporary_file=$work_directory/$(basename "$1")
  "${@:2}"
  mv "$temporary_file" "$1"
  rm -r "$work_directory"
}

# Spark includes a Scala compiler, so the driver is compiled against the Spark version that runs it.
compile_driver() { "$java" -cp "$SPARK_HOME/jars/*" scala.tools.nsc.Main -usejavacp -nowarn -d "$temporary_file" "$source_directory"/*.scala; }

create_archive() {
  mkdir -p "$work_directory/root/bin" "$work_directory/root/lib" "$work_directory/root/share/tenon"
  ln -s "$home/bin/tenon" "$work_directory/root/bin"
  ln -s "$home/share/tenon/python" "$work_directory/root/share/tenon"
  ldd "$home/bin/tenon" | sed -nE 's|.* => (/.*) \(0x.*|\1|p' | grep -Ev '^(/usr)?/lib' | xargs -r -d '\n' ln -s -t "$work_directory/root/lib"
  tar -chf "$temporary_file" -C "$work_directory/root" bin lib share
  # Each build has a separate archive. Deletes the archives that have not been used for a day.
  find "$cache" -maxdepth 1 -name 'tenon-*.tar' -mtime +0 -delete
}

jar=$cache/driver-$({ cat "$source_directory"/*.scala; ls "$SPARK_HOME/jars"; } | sha256sum | cut -c1-16).jar
archive=$cache/tenon-$(find -L "$home/bin/tenon" "$home/share/tenon/python" -type f ! -name '*.pyc' -printf '%p %s %T@\n' | sha256sum | cut -c1-16).tar
ensure_cached "$jar" compile_driver
ensure_cached "$archive" create_archive

defaults=(spark.app.name=Tenon spark.driver.maxResultSize=0 spark.ui.showConsoleProgress=false spark.locality.wait=0)
[ -z "${PYSPARK_PYTHON:-}" ] || defaults+=("spark.executorEnv.PYSPARK_PYTHON=$PYSPARK_PYTHON")
# Shuffle blocks are compressed already.
fixed=(spark.shuffle.compress=false spark.broadcast.compress=false spark.serializer=org.apache.spark.serializer.KryoSerializer
  spark.kryoserializer.buffer.max=2047m spark.submit.deployMode=client)
# These would make spark-submit a client of Spark Connect.
unset SPARK_REMOTE SPARK_CONNECT_MODE SPARK_CONNECT_MODE_ENABLED
exec "$SPARK_HOME/bin/spark-submit" "${defaults[@]/#/--conf=}" "${options[@]}" "${fixed[@]/#/--conf=}" \
  --archives "$archive#tenon" --class org.apache.spark.tenon.Driver "$jar" "$socket"
