"""The files that a program shares with its workers, in the driver's temporary directory."""

import glob
import importlib
import shutil
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from tenon.driver_directory import create_subdirectory, get_subdirectory
from tenon.rdd.text_files import get_local_path

_SUBDIRECTORY = "files"


class SparkFiles:
    # In a worker, the directory with the files of `SparkSession.addArtifact`.
    _root_directory: str | None = None

    @classmethod
    def getRootDirectory(cls) -> str:
        return str(get_subdirectory(_SUBDIRECTORY))

    @classmethod
    def get(cls, filename: str) -> str:
        if cls._root_directory and (artifact := Path(cls._root_directory, filename)).exists():
            return str(artifact)
        return str(get_subdirectory(_SUBDIRECTORY) / filename)


def _resolve_source(path: str) -> tuple[Path, str]:
    """Returns the existing local file of `path`, and the name that follows a `#`, or else the file's own."""
    location, _, name = path.partition("#") if not Path(path).exists() else (path, "", "")
    local_path = get_local_path(location)
    if local_path is None:
        raise ValueError(f"Tenon can share only local files with workers, and {path} is not one. Download it first.")
    if not Path(local_path).exists():
        raise FileNotFoundError(f"The file {local_path} does not exist.")
    return Path(local_path), Path(name or local_path).name


def add_file(path: str, is_recursive: bool = False) -> Path:
    """Copies `path`, and returns the copy."""
    source, name = _resolve_source(path)
    if source.is_dir() and not is_recursive:
        raise IsADirectoryError(f"The path {source} is a directory, which requires recursive=True.")
    target = create_subdirectory(_SUBDIRECTORY) / name
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)
    return target


def add_archive(path: str) -> None:
    source, name = _resolve_source(path)
    shutil.unpack_archive(source, create_subdirectory(_SUBDIRECTORY) / name, "zip" if source.suffix == ".jar" else None)


def add_import_path(path: str) -> Path:
    """Makes the module or archive `path` importable in this process, and returns its copy."""
    target = add_file(path)
    import_path = str(target.parent if target.suffix == ".py" else target)
    if import_path not in sys.path:
        sys.path.insert(1, import_path)
    importlib.invalidate_caches()
    return target


def add_python_file(session: Any, path: str) -> None:
    target = add_import_path(path)
    if target.suffix == ".whl":
        # PySpark's client rejects this suffix, though a wheel is a zip file.
        target = Path(shutil.copy(target, f"{target}.zip"))
    session.addArtifact(str(target), pyfile=True)


def add_configured_files(session: Any, settings: Mapping[str, Any]) -> None:
    """Adds the files that `settings` list, as spark-submit does. `session` is None before there is one."""
    add_module = add_import_path if session is None else partial(add_python_file, session)
    for key, add in {
        "spark.files": add_file,
        "spark.archives": add_archive,
        "spark.submit.pyFiles": add_module,
    }.items():
        for path in filter(None, settings.get(key, "").split(",")):
            for match in sorted(glob.glob(path.strip())) or [path.strip()]:
                add(match)
