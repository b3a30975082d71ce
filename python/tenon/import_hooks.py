"""Adapts an optional package when the program imports it, so that other programs do not pay for its import."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _PostImportFinder(MetaPathFinder):
    def __init__(self, module_name: str, callback: Callable[[ModuleType], None]) -> None:
        self._module_name = module_name
        self._callback = callback
        self._is_searching = False

    def find_spec(self, name: str, *_args: Any, **_kwargs: Any) -> ModuleSpec | None:
        if name != self._module_name or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is None or spec.loader is None:
            return spec
        execute_module = spec.loader.exec_module

        def execute_and_notify(module: ModuleType) -> None:
            execute_module(module)
            # The loader of a zip file is shared by its modules.
            if module.__name__ == name:
                self._callback(module)

        spec.loader.exec_module = execute_and_notify  # type: ignore[method-assign]
        return spec


def call_after_import(module_name: str, callback: Callable[[ModuleType], None]) -> None:
    """Calls `callback` with the top-level module, at once if it has been imported."""
    if module_name in sys.modules:
        callback(sys.modules[module_name])
    else:
        sys.meta_path.insert(0, _PostImportFinder(module_name, callback))
