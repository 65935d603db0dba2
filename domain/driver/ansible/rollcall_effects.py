"""Reads from a task's result what it changed, and why check mode may not know."""

from __future__ import annotations

import difflib
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook.handler import Handler
from ansible.plugins.strategy import StrategyBase

import rollcall_guards as guards

# Rollcall masks a diff and then cuts it far shorter, so a secret that is split here is never shown.
LONGEST_DIFF = 1024 * 1024
# difflib takes quadratic time, so beyond this many lines all of them go and come.
MOST_LINES_MATCHED = 5000
# Masking needs the lines around a change to know a folded secret. Rollcall then drops them.
CONTEXT = 3

COMMANDS = {"command", "shell", "raw", "script"}
READS_ONLY = re.compile(r"(stat|slurp|find|setup|getent|ping|wait_for\w*|\w+_(facts|info))$")
PACKAGE_LINE = re.compile(r"(Inst|Remv|Purg|Unpacking|Removing|Installed:|Removed:) ")
JINJA = re.compile(r"\{[{%].*?[}%]\}", re.DOTALL)
ATTRIBUTES = ("state", "src", "mode", "owner", "group", "secontext", "attributes")


class Attribute(TypedDict):
    name: str
    before: str
    after: str


class Detail(TypedDict, total=False):
    """The type Detail, in package rollout, says what these mean."""

    place: str
    module: str
    handler: bool
    item: str
    delegate: str
    path: str
    name: str
    state: str
    enabled: str
    target: str
    diff: str
    unshown: str
    attributes: list[Attribute]
    packages: str
    doubt: str
    needs: str


def text_of(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return re.sub("[\ud800-\udfff]", "\ufffd", value)
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def owners_of(task: Any) -> list[Any]:
    """Returns a task, the blocks and includes around it, and its play."""
    owners = [task]
    while owners[-1]._parent is not None:
        owners.append(owners[-1]._parent)
    return [*owners, getattr(owners[-1], "_play", None)]


def written(task: Any, keyword: str) -> Any:
    """Returns a keyword as the nearest task, block or play has it, and not as the command line does."""
    for owner in owners_of(task):
        source = getattr(owner, "_ds", None)
        if isinstance(source, Mapping) and keyword in source:
            return source[keyword]
    return None


def place_of(task: Any) -> str:
    """Leaves out the folders, which differ from run to run."""
    role = task._role.get_name() if task._role else ""
    return f"{role}/{os.path.basename(task.get_path() or '')}/{task.action}"


def lines_of(content: object) -> list[str]:
    if isinstance(content, (Mapping, list)):
        content = json.dumps(content, indent=2, sort_keys=True, ensure_ascii=False, default=str) + "\n"
    *lines, rest = text_of(content).split("\n")
    return [*lines, rest + "\n\\ No newline at end of file"] if rest else lines


def unified(before: list[str], after: list[str]) -> Iterator[str]:
    head = len(os.path.commonprefix([before, after]))
    tail = len(os.path.commonprefix([before[head:][::-1], after[head:][::-1]]))
    head, tail = max(head - CONTEXT, 0), max(tail - CONTEXT, 0)
    before, after = before[head:len(before) - tail], after[head:len(after) - tail]
    if len(before) + len(after) > MOST_LINES_MATCHED:
        old, new = set(before), set(after)
        moved = old == new
        yield from ("-" + line for line in before if moved or line not in new)
        yield from ("+" + line for line in after if moved or line not in old)
    else:
        yield from list(difflib.unified_diff(before, after, n=CONTEXT, lineterm=""))[2:]


def prepared(text: str) -> Iterator[str]:
    """Gives what a module wrote itself, which is a unified diff or any other text."""
    lines = text.splitlines()
    if any(line.startswith("@@") for line in lines):
        yield from (line for line in lines if not line.startswith(("--- ", "+++ ")))
    else:
        yield from (line if line.startswith(("+", "-")) else "\\ " + line for line in lines if line.strip())


def add_diff(detail: Detail, diff: Mapping[str, Any]) -> None:
    before, after = diff.get("before"), diff.get("after")
    lines: list[str] = []
    if "dst_binary" in diff or "src_binary" in diff or any(isinstance(s, str) and "\0" in s for s in (before, after)):
        detail["unshown"] = "a binary file, so there is no diff"
    elif limit := diff.get("dst_larger") or diff.get("src_larger"):
        detail["unshown"] = f"larger than {limit // 1024} KiB, so there is no diff"
    elif isinstance(before, Mapping) and isinstance(after, Mapping) and ("path" in after or "path" in detail):
        detail["attributes"] = detail.get("attributes", []) + [
            Attribute(name=name, before=text_of(before.get(name)), after=text_of(after[name]))
            for name in ATTRIBUTES
            if name in after and before.get(name) != after[name]
        ]
    elif "before" in diff and "after" in diff and before != after:
        lines += unified(lines_of(before), lines_of(after))
    if diff.get("prepared"):
        lines += prepared(text_of(diff["prepared"]))
    detail["diff"] = detail.get("diff", "") + "".join(line + "\n" for line in lines)


def add_changes(detail: Detail, task: Any, data: Mapping[str, Any]) -> None:
    def argument(*names: str) -> str:
        found = next((task.args[name] for name in names if task.args.get(name) is not None), None)
        return ", ".join(map(text_of, found)) if isinstance(found, list) else text_of(found)

    is_file = guards.short(task.action) in ("file", "lineinfile", "blockinfile", "replace")
    if path := argument("dest", "path", "destfile", *(["name"] if is_file else [])):
        is_into_folder = path.endswith("/") and guards.short(task.action) in ("copy", "template")
        detail["path"] = path + os.path.basename(argument("src")) if is_into_folder else path
    detail["name"], detail["state"] = argument("name", "pkg", "package", "service", "unit", "user"), argument("state")
    detail["target"] = argument("src") if is_file else ""
    if task.args.get("enabled") is not None:
        detail["enabled"] = text_of(boolean(task.args["enabled"], strict=False))
    diffs = task.diff and data.get("diff") or []  # some modules give one unasked
    for diff in diffs if isinstance(diffs, list) else [diffs]:
        if isinstance(diff, Mapping):
            add_diff(detail, diff)
    if len(whole := detail.get("diff", "")) > LONGEST_DIFF:
        digest = hashlib.sha256(whole.encode()).hexdigest()
        detail["diff"] = f"{whole[:LONGEST_DIFF]}\n\\ and so on, with the sum {digest}\n"
    said = [*text_of(data.get("stdout")).splitlines(), *(data.get("results") or [])]
    detail["packages"] = "\n".join(line for line in said if isinstance(line, str) and PACKAGE_LINE.match(line))


class Reader:
    """Reads the results of one run, and remembers which variables check mode has left without a true value."""

    def __init__(self) -> None:
        # For each host, or "" for all, the task that should have given each variable.
        self.untrue: dict[str, dict[str, str]] = {}

    def read(self, host: str, task: Any, data: Mapping[str, Any], status: str) -> tuple[str, Detail]:
        """Returns the status, which is changed only if the machine is, and the details."""
        detail = Detail(place=place_of(task), handler=isinstance(task, Handler))
        detail["module"] = str(task.resolved_action or task.action).replace("ansible.legacy.", "ansible.builtin.")
        if status == "changed" and task.check_mode and (not guards.ORDERS["check"] or written(task, "check_mode")):
            status = "ok"  # it only ever asks
        elif "censored" not in data and (status == "changed" or status == "ok" and task.changed_when):
            add_changes(detail, task, data)
            if detail.get("diff") or detail.get("attributes") or detail.get("unshown"):
                status = "changed"
            elif status == "changed" and task.diff and guards.short(task.action) == "copy":
                detail["unshown"] = "Ansible gives no diff of this copy"  # that of a folder, or of a remote source
            detail["item"] = text_of(data.get("_ansible_item_label"))
            detail["delegate"] = text_of(task.delegate_to) if task.delegate_to != host else ""
        if guards.ORDERS["check"]:
            detail["needs"] = self.needs(host, task)
            detail["doubt"] = doubt_about(task, data, status, detail["needs"])
            self.remember(host, task, status, detail)
        elif "censored" in data:
            detail["doubt"] = "noLog"
        return status, detail

    def needs(self, host: str, task: Any) -> str:
        untrue = {**self.untrue.get("", {}), **self.untrue.get(host, {})}
        if not untrue:
            return ""
        words = names_in(task, expressions_in(task))
        own = task.register if task.loop or task.loop_with else None  # which an earlier item has set
        return next((source for name, source in untrue.items() if name in words and name != own), "")

    def remember(self, host: str, task: Any, status: str, detail: Detail) -> None:
        action = guards.short(task.action)
        untrue = self.untrue.setdefault("" if task.run_once else host, {})
        unrun = detail["doubt"] in ("skipped", "withheld") or status in ("failed", "ignored")
        unrun = unrun or action in COMMANDS and status == "changed" and task.check_mode
        unrun = unrun or status == "skipped" and asks_about_check_mode(task)
        source = detail["needs"] or (task.get_name() if unrun else "")
        for name in [task.register, *(task.args if action == "set_fact" else [])]:
            if name and source:
                untrue[name] = source
            elif status != "skipped" and not (task.loop or task.loop_with):
                untrue.pop(name, None)


def expressions_in(task: Any) -> Iterator[str]:
    """Gives a task's conditions, and the Jinja in its arguments and its template."""
    yield from map(str, [*task.when, task.args.get("that", "")])
    source = str(task.get_ds()) + str(task.get_vars())
    if guards.short(task.action) == "template":
        try:
            name = task.args.get("src")
            file = task.get_loader().path_dwim_relative_stack(task.get_search_path(), "templates", name)
            source += Path(file).read_text(errors="replace")
        except (AnsibleError, OSError, TypeError, AttributeError):
            pass  # the task has said so itself
    yield from JINJA.findall(source)


def jinja_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield from JINJA.findall(value)
    elif isinstance(value, (Mapping, list)):
        for member in value.values() if isinstance(value, Mapping) else value:
            yield from jinja_in(member)


def names_in(task: Any, expressions: Iterable[str]) -> set[str]:
    """Returns the words in some expressions, and in the task, role and play variables that they lead to."""
    scopes = [task.get_vars(), getattr(owners_of(task)[-1], "vars", {})]
    if task._role:
        scopes += [task._role._role_vars, task._role._default_vars]
    names: set[str] = set()
    while found := set(re.findall(r"\w+", " ".join(expressions))) - names:
        names |= found
        expressions = [text for scope in scopes for name in found for text in jinja_in(scope.get(name))]
    return names


def asks_about_check_mode(task: Any) -> bool:
    return bool(task.when) and "ansible_check_mode" in names_in(task, map(str, task.when))


def watch_endings(report: Callable[[str, Any], None]) -> None:
    """Reports each host that comes to a meta task which may end its play. Ansible tells a callback only of a skip."""
    original = StrategyBase._execute_meta

    def watched(strategy: Any, task: Any, play_context: Any, iterator: Any, target_host: Any) -> Any:
        action = str(task.args.get("_raw_params"))
        hosts = strategy.get_hosts_left(iterator) if action in ("end_play", "end_batch") else [target_host]
        results = original(strategy, task, play_context, iterator, target_host)
        if task.when and action.startswith("end_"):
            for host in hosts:
                report(host.get_name(), task)
        return results

    StrategyBase._execute_meta = watched


def doubt_about(task: Any, data: Mapping[str, Any], status: str, needs: str) -> str:
    action, hidden = guards.short(task.action), "censored" in data
    if action in guards.CONTROLLER_ACTIONS or action in guards.INCLUDES and status != "skipped":
        return ""
    if needs:
        return "depends"
    if status == "skipped":
        if task.check_mode and asks_about_check_mode(task):
            return "skipped"
        if hidden and task.when:  # whether that or check mode skipped it is hidden too
            return "skipped" if action in COMMANDS else ""
        if "skip_reason" in data or "skipped_reason" in data:
            return ""
        return "withheld" if guards.is_withheld(task) else "skipped"
    if not task.check_mode:
        return "ran"
    if READS_ONLY.match(action.rpartition(".")[2]):
        return ""
    if status == "ok" and task.changed_when:
        return "changedWhen"
    return "noLog" if hidden else "" if task.diff else "noDiff"
