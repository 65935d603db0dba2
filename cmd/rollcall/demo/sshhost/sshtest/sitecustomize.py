"""Keeps the bytecode of what a test's hosts import from a zip file.

Ansible sends each module's source in one. Compiling that, for every task on every host, is most of a test's time.
"""

import hashlib
import marshal
import os
import sys
import zipimport
from types import CodeType

compile_source = zipimport._compile_source  # type: ignore[attr-defined]


def compile_once(pathname: str, source: bytes) -> CodeType:
    kept = os.path.join(os.path.dirname(__file__), hashlib.sha256(sys.version.encode() + source).hexdigest())
    if not os.path.exists(kept):
        with open(f"{kept}.{os.getpid()}", "wb") as draft:
            marshal.dump(compile_source(pathname, source), draft)
        os.replace(draft.name, kept)
    with open(kept, "rb") as file:
        code: CodeType = marshal.loads(file.read())
    return code.replace(co_filename=pathname)


zipimport._compile_source = compile_once  # type: ignore[attr-defined]
