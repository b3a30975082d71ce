"""The temporary directory through which a program shares files with the workers of its private server.

On a cluster, the engine copies `files` to the executors, and `accumulators` back from them.
"""

import atexit
import os
import secrets
import shutil
import tempfile
from functools import cache
from pathlib import Path

ENVIRONMENT_VARIABLE = "TENON_DRIVER_DIRECTORY"

_own_directory: Path | None = None


def reserve_directory() -> Path:
    """Makes this process a driver, and returns the path of its directory, which is created on first use."""
    global _own_directory
    if _own_directory is None:
        _own_directory = Path(tempfile.gettempdir(), f"tenon-driver-{secrets.token_hex(16)}")
    return _own_directory


def _remove_directory(directory: Path, owner_process_id: int) -> None:
    if os.getpid() == owner_process_id:
        shutil.rmtree(directory, ignore_errors=True)


@cache
def _create_directory() -> Path:
    directory = reserve_directory()
    directory.mkdir(mode=0o700)
    atexit.register(_remove_directory, directory, os.getpid())
    return directory


def create_subdirectory(name: str) -> Path:
    """For the driver."""
    directory = _create_directory() / name
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def get_subdirectory(name: str) -> Path:
    """For the driver and its workers."""
    directory = _own_directory or os.environ.get(ENVIRONMENT_VARIABLE)
    if directory is None:
        raise RuntimeError("Accumulators and SparkFiles require a session of `tenon run` or `tenon.session()`.")
    return Path(directory, name)
