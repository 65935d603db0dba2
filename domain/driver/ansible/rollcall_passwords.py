"""Makes the files of the password lookup last, although each run has a new checkout and a new /tmp."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ansible.plugins.loader import lookup_loader

# The type passwordPlaces, in madepasswords.go, says what these mean.
PLACES = json.loads(os.environ["ROLLCALL_PASSWORDS"])


def copy_of(file: bytes) -> bytes | None:
    """Returns where a password file is kept, or None if it needs no copy."""
    path = Path(os.path.realpath(os.fsdecode(file)))
    if any(path.is_relative_to(os.path.realpath(place)) for place in [os.devnull, *PLACES["lasting"]]):
        return None
    checkout = os.path.realpath(PLACES["checkout"])
    if path.is_relative_to(checkout):
        return os.fsencode(Path(PLACES["copies"], "checkout", path.relative_to(checkout)))
    return os.fsencode(Path(PLACES["copies"], "server", path.relative_to(path.anchor)))


def keep_passwords() -> None:
    plugin: dict[str, Any] = lookup_loader.get("ansible.builtin.password", class_only=True).run.__globals__
    read, write = plugin["_read_password_file"], plugin["_write_password_file"]

    def read_kept(file: bytes) -> Any:
        content, copy = read(file), copy_of(file)
        kept = read(copy) if copy else None
        # A file that is there goes first, but for the salt that an earlier run added to it.
        if kept is None or content is not None and not kept.startswith(f"{content} salt="):
            return content
        write(file, kept)  # for other lookups and tasks that read it
        return kept

    def write_kept(file: bytes, content: str) -> None:
        if copy := copy_of(file):
            write(copy, content)
        write(file, content)

    plugin["_read_password_file"], plugin["_write_password_file"] = read_kept, write_kept
