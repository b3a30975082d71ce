"""Listens on the socket that the server names, and forks a worker for each connection."""

import importlib
import os
import select
import shutil
import signal
import socket
import sys
from pathlib import Path


def main(address: Path) -> None:
    # The server runs this directory by its path, so the package need not be installed.
    sys.path[0] = str(Path(__file__).absolute().parents[2])
    serve = importlib.import_module("tenon.worker.protocol").serve
    if "TENON_DRIVER_DIRECTORY" in os.environ:  # The server is a program's private one.
        importlib.import_module("tenon.private_worker").prepare_worker()
    del sys.path[0]

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.create_server(str(address), family=socket.AF_UNIX)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection = listener.accept()[0]
        if os.fork() == 0:
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            try:
                serve(connection, address.parent)
            finally:
                os._exit(0)
        connection.close()
    shutil.rmtree(address.parent)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
