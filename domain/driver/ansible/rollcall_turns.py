"""Reads Rollcall's inventory, and then keeps Ansible loaded for every batch of a rollout.

The process that has read the inventory runs no playbook. It waits for a turn,
and forks. So each batch starts from the state that a new Ansible would have.
"""

from __future__ import annotations

import atexit
import functools
import gc
import importlib
import multiprocessing.util
import os
import signal
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ansible import constants
from ansible.cli import CLI
from ansible.inventory import manager
from ansible.inventory.data import InventoryData
from ansible.plugins import loader as loaders
from ansible.plugins.inventory import yaml
from ansible.template import Templar
from ansible.vars.plugins import get_vars_from_inventory_sources

EVENTS_DESCRIPTOR = 3
TURNS_DESCRIPTOR = 4


class Uncopied:
    """A loader that hands over what it has read, and not a deep copy of that."""

    def __init__(self, loader: Any) -> None:
        self.load_from_file = functools.partial(loader.load_from_file, unsafe=True)
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)


class InventoryModule(yaml.InventoryModule):  # type: ignore[misc]
    NAME = "rollcall_turns"

    def verify_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        # Not again for a second source, for refresh_inventory, or in an Ansible that a task starts.
        if os.environ.pop("ROLLCALL_TAKES_TURNS", None):
            gc.disable()
            spare_work()
            take_turns_before_the_limit(loader)
        super().parse(inventory, Uncopied(loader), path, cache)

    def _populate_host_vars(self, hosts: Any, variables: Any, group: Any = None, port: Any = None) -> None:
        # Since 2.19 a wrapper marks each value, and a host's second entry is merged with its first.
        is_plain = type(self.inventory) is InventoryData and isinstance(variables, Mapping)
        if is_plain and len(hosts) == 1 and hosts[0] not in self.inventory.hosts:
            self.inventory.add_host(hosts[0], group=group, port=port)
            if hosts[0] not in self.inventory.groups:  # which would get the variables
                self.inventory.hosts[hosts[0]].vars.update(variables)
                return
        super()._populate_host_vars(hosts, variables, group, port)


def spare_work() -> None:
    """Keeps Ansible from asking again and again what has only one answer."""
    if constants.DEFAULT_INTERNAL_POLL_INTERVAL == 0.001:  # the default, at which waiting takes a tenth of a core
        constants.DEFAULT_INTERNAL_POLL_INTERVAL = 0.005
    # Each task on each host lists the folders of these plugins. A vars plugin other than the stock one may keep state.
    remember_plugins(loaders.connection_loader, lambda plugins: all(isinstance(path, str) for path in plugins))
    if hasattr(loaders.vars_loader, "_plugin_instance_cache"):
        return  # a later Ansible keeps those itself, and would find none if it were asked now
    remember_plugins(loaders.vars_loader, is_stock)
    plugins = loaders.vars_loader.all()
    on_demand = constants.RUN_VARS_PLUGINS == "demand" and constants.VARIABLE_PLUGINS_ENABLED == ["host_group_vars"]
    if on_demand and is_stock(plugins) and plugins[0].get_option("stage") is None:
        manager.get_vars_from_inventory_sources = lambda *_: {}


def is_stock(plugins: list[Any]) -> bool:
    return [getattr(plugin, "ansible_name", "") for plugin in plugins] == ["ansible.builtin.host_group_vars"]


def remember_plugins(loader: Any, may_keep: Callable[[list[Any]], bool]) -> None:
    find_all = loader.all
    kept: dict[str, list[Any]] = {}

    def find_once(*args: Any, **keywords: Any) -> list[Any]:
        question = repr((loader._extra_dirs, args, keywords))  # roles add folders
        plugins = kept.get(question) or list(find_all(*args, **keywords))
        if may_keep(plugins):
            kept[question] = plugins
        return plugins

    loader.all = find_once


def take_turns_before_the_limit(loader: Any) -> None:
    apply_limit = CLI.get_host_list

    def in_turn(*args: Any, **keywords: Any) -> Any:
        CLI.get_host_list = staticmethod(apply_limit)
        manager.get_vars_from_inventory_sources = get_vars_from_inventory_sources  # a role may bring a plugin
        load_ahead(loader)
        take_turns()
        return apply_limit(*args, **keywords)

    CLI.get_host_list = staticmethod(in_turn)


def load_ahead(loader: Any) -> None:
    """Does once what each batch would do next, and what each task's worker would do first."""
    for plugins in (loaders.connection_loader, loaders.shell_loader, loaders.become_loader):
        list(plugins.all(class_only=True))
    for module in ("ansible_collections.ansible.builtin.plugins.modules", "ansible.plugins.strategy"):
        importlib.import_module(module)
    Templar(loader=loader).template("{{ 1 }}")
    gc.freeze()  # or each fork would copy the pages that the collector looks at
    gc.enable()


def take_turns() -> None:
    """Returns in a new process for each turn. Without another turn, it ends this one."""
    while os.read(TURNS_DESCRIPTOR, 1):
        sys.stdout.flush()
        sys.stderr.flush()
        batch = os.fork()
        if batch == 0:
            os.close(TURNS_DESCRIPTOR)
            atexit._clear()  # what was made before the fork must outlast this batch
            atexit.register(gc.freeze)  # a last collection would only take time
            atexit.register(multiprocessing.util._exit_function)  # type: ignore[attr-defined]
            return
        # The batch gets this signal too, and needs time to stop its workers.
        usual = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _, status = os.waitpid(batch, 0)
        signal.signal(signal.SIGTERM, usual)
        if os.WIFSIGNALED(status):
            os.kill(os.getpid(), signal.SIGKILL)
        os.write(EVENTS_DESCRIPTOR, b'\n{"type": "rested"}\n')
    atexit._run_exitfuncs()
    os._exit(0)
