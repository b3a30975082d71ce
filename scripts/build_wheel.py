"""Hatch's build hook: builds the native programs, and puts them in the wheel with the libraries that they need."""

import platform
import shutil
import subprocess
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativePrograms(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.install_prefix = tempfile.mkdtemp()
        subprocess.run(
            ["make", "install", f"PREFIX={self.install_prefix}", "COMPONENTS=programs"], cwd=self.root, check=True
        )
        build_data["force_include"][self.install_prefix] = "tenon/native"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.install_prefix)
