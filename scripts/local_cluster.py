"""Starts a standalone Spark master and two workers on loopback, from the pyspark package, until it is interrupted."""

import argparse
import importlib.util
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

HOST = "127.0.0.1"


def find_free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def find_spark_home() -> str:
    package = importlib.util.find_spec("pyspark")
    return os.environ.get("SPARK_HOME") or str(Path(package.origin).parent if package and package.origin else "")


class LocalCluster:
    def __init__(self, port: int = 0, ui_port: int = 0, memory: str = "2g") -> None:
        self.directory = tempfile.TemporaryDirectory(prefix="tenon-cluster-", ignore_cleanup_errors=True)
        self.memory = memory
        self.port, ui_port = port or find_free_port(), ui_port or find_free_port()
        self.url = f"spark://{HOST}:{self.port}"
        self.ui_url = f"http://{HOST}:{ui_port}"
        self.master = self.start_daemon("master.Master", "--port", str(self.port), "--webui-port", str(ui_port))
        self.workers: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        try:
            self.wait_for_workers(0)
            self.add_workers(2)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in (*self.workers, self.master):
            self.kill(process)
        self.directory.cleanup()

    def start_daemon(self, role: str, *options: str) -> subprocess.Popen[bytes]:
        home = find_spark_home()
        environment = os.environ | {
            "SPARK_HOME": home,
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_DIRS": self.directory.name,
            # The master's REST port would accept jobs from any page in a browser.
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        }
        command = [f"{home}/bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", HOST, *options]
        with open(Path(self.directory.name, "log"), "ab") as log:
            return subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)

    def add_workers(self, count: int) -> None:
        """Each worker gets half of the machine's cores."""
        cores = str(max(1, len(os.sched_getaffinity(0)) // 2))
        for _ in range(count):
            work_directory = tempfile.mkdtemp(dir=self.directory.name)
            options = ["--cores", cores, "--memory", self.memory, "--work-dir", work_directory, "--webui-port", "0"]
            self.workers.append(self.start_daemon("worker.Worker", *options, self.url))
        self.wait_for_workers(len(self.workers))

    def kill(self, process: subprocess.Popen[bytes]) -> None:
        """Kills `process` with its executors and their tasks, which simulates the loss of a machine."""
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self.workers = [worker for worker in self.workers if worker is not process]

    def get_status(self) -> Any:
        with urllib.request.urlopen(f"{self.ui_url}/json/") as response:
            return json.load(response)

    def wait_for_workers(self, count: int) -> None:
        for _ in range(600):
            # A starting master serves an HTML page at every path.
            with suppress(OSError, json.JSONDecodeError):
                if self.get_status()["aliveworkers"] == count:
                    return
            if self.master.poll() is not None:
                break
            time.sleep(0.1)
        raise RuntimeError("The cluster did not start:\n" + Path(self.directory.name, "log").read_text()[-2000:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=7077)
    parser.add_argument("--ui-port", type=int, default=8080)
    parser.add_argument("--memory", default="4g", help="of each worker")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), LocalCluster(args.port, args.ui_port, args.memory) as cluster:
        print(f"The master's web UI is {cluster.ui_url}. Ctrl-C stops the cluster. To use it:\n")
        print(
            f"  export SPARK_HOME={find_spark_home()} JAVA_HOME={os.environ.get('JAVA_HOME', '')} SPARK_LOCAL_IP={HOST}"
        )
        print(f'  tenon sql --master {cluster.url} "SELECT sum(id) FROM range(1000000)"', flush=True)
        cluster.master.wait()


if __name__ == "__main__":
    main()
