"""A fact cache that starts from the facts that Rollcall knows, and hands back fresh ones.

Only facts named ansible_* outlast the run. Others, such as "packages" or a
cacheable set_fact, would override the inventory's variables in the next.
"""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ansible.plugins.cache import BaseCacheModule

DOCUMENTATION = """
name: rollcall_facts
short_description: Facts that Rollcall keeps between runs
description: Reads and writes one JSON file for each host.
"""


def path_of(age: str, host: str) -> Path:
    return Path(os.environ["ROLLCALL_FACTS"], age, hashlib.sha256(host.encode()).hexdigest()[:16])


def read(host: str) -> dict[str, Any]:
    for path in (path_of("fresh", host), path_of("known", host)):
        if path.exists():
            return dict(json.loads(path.read_bytes()))
    return {}


class CacheModule(BaseCacheModule):  # type: ignore[misc]
    _persistent = False  # or Ansible 2.19 and later would wrap keys and values

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.facts: dict[str, dict[str, Any]] = {}

    def contains(self, key: str) -> bool:
        if key not in self.facts:
            self.facts[key] = read(key)
        return bool(self.facts[key])

    def get(self, key: str) -> dict[str, Any]:
        if not self.contains(key):
            raise KeyError(key)
        return self.facts[key]

    def set(self, key: str, value: dict[str, Any]) -> None:
        self.facts[key] = value
        lasting = {name: fact for name, fact in value.items() if name.startswith("ansible_")}
        if lasting and lasting != read(key):
            draft = path_of("fresh", key).with_suffix(".draft")
            draft.write_text(json.dumps(lasting, default=str), encoding="ascii")
            draft.replace(path_of("fresh", key))

    def keys(self) -> list[str]:
        return [host for host, facts in self.facts.items() if facts]

    def delete(self, key: str) -> None:
        self.facts[key] = {}

    def flush(self) -> None:
        self.facts = {host: {} for host in self.facts}

    def copy(self) -> dict[str, dict[str, Any]]:
        return dict(self.facts)
