"""The set-up of a worker process of a program's private server."""

import warnings

from tenon.rdd.exports import export_classes
from tenon.sessions import ignore_pandas_version_warning


def prepare_worker() -> None:
    """The worker's output is the program's, so it must not warn about what the program cannot change."""
    export_classes()
    ignore_pandas_version_warning()
    warnings.filterwarnings("ignore", ".*multi-threaded, use of fork", DeprecationWarning, "__main__")
