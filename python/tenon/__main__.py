"""The `tenon` command of the Python package: implements `tenon run`, and executes the native command otherwise."""

import os
import sys

from tenon.run_command import run_program
from tenon.server import find_program, get_worker_environment


def main() -> None:
    # The native command delegates `run` to this module, so delegating it back would loop.
    if sys.argv[1:2] == ["run"]:
        run_program(sys.argv[2:])
    else:
        os.execve(find_program("tenon"), ["tenon", *sys.argv[1:]], get_worker_environment())


if __name__ == "__main__":
    main()
