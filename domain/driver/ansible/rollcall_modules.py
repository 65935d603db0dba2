"""Spares a host's Python a quarter of its work on each task.

Ansible sends a module as a zip of sources, and Python compiles each file that it
imports from a zip twice: once only to learn its name.
"""

from __future__ import annotations

import types
import zipfile
from typing import Any

from ansible.executor import module_common

IMPORTED_FIRST = "ansible/__init__.py"
# It must run on any Python. Before 3.8 there is no such function.
COMPILE_ONCE = b"""
import functools as _functools, zipimport as _zipimport
if hasattr(_zipimport, "_compile_source"):
    _zipimport._compile_source = _functools.lru_cache(None)(_zipimport._compile_source)
"""


class Payload(zipfile.ZipFile):
    def writestr(self, entry: Any, data: Any, *args: Any, **keywords: Any) -> None:  # type: ignore[override]
        if getattr(entry, "filename", entry) == IMPORTED_FIRST:
            data += COMPILE_ONCE
        super().writestr(entry, data, *args, **keywords)


def compile_once() -> None:
    module_common.zipfile = types.SimpleNamespace(**{**vars(zipfile), "ZipFile": Payload})
