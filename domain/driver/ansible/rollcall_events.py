"""Tells Rollcall what Ansible does, as JSON lines on an inherited descriptor."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

from ansible import constants
from ansible.plugins.callback import CallbackBase

sys.path.append(os.path.dirname(os.environ["ROLLCALL_ORDERS"]))
import rollcall_effects as effects  # noqa: E402
import rollcall_guards as guards  # noqa: E402
import rollcall_modules as modules  # noqa: E402
import rollcall_passwords as passwords  # noqa: E402

EVENTS_DESCRIPTOR = 3
SHOWN_FIELDS = ("msg", "stdout", "stderr", "module_stdout", "module_stderr", "censored")
FAILURE_FIELDS = ("reason", "message", "failures", "assertion")
# Rollcall masks a text and then cuts it far shorter, so a secret that is split here is never shown.
KEPT_AT_EACH_END = 256 * 1024
DIFF_STARTS = ("--- before", "diff skipped: ")


def parts(result: Any) -> tuple[Any, Any, Mapping[str, Any]]:
    """Returns a result's host, task and data, which are public only since 2.19."""
    if hasattr(result, "result"):
        return result.host, result.task, result.result
    return result._host, result._task, result._result


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def describe(task: Any, data: Mapping[str, Any], failed: bool) -> str:
    """Returns what a person would want to read of a result."""
    if "results" in data and (task.loop or task.loop_with):
        items = [item for item in data["results"] if isinstance(item, Mapping) and not item.get("skipped")]
        lines = [describe(task, item, failed) for item in items if item.get("failed") or not failed]
        if failed and data.get("reason"):  # an include fails after its items have passed
            lines.append(as_text(data["reason"]))
    elif task.action.rsplit(".", 1)[-1] == "debug" and "msg" not in data and "censored" not in data:
        lines = [f"{name}: {as_text(data[name])}" for name in [task.args.get("var")] if name in data]
        lines = lines or [as_text({name: value for name, value in data.items() if not name.startswith("_")})]
    else:
        fields = SHOWN_FIELDS + FAILURE_FIELDS if failed else SHOWN_FIELDS
        lines = [as_text(data[name]) for name in fields if data.get(name) not in (None, "", [])]
    if failed and not any(lines):
        lines = [as_text({name: data[name] for name in data if not name.startswith("_") and name != "invocation"})]
    return "\n".join(line for line in dict.fromkeys(lines) if line)


def shortened(text: str) -> str:
    if len(text) <= 2 * KEPT_AT_EACH_END:
        return text
    return f"{text[:KEPT_AT_EACH_END]}\n…\n{text[-KEPT_AT_EACH_END:]}"


def notices(data: Mapping[str, Any], field: str) -> list[str]:
    """Returns a result's warnings or deprecations."""
    found = data.get(field) or []
    items = found if isinstance(found, list) else [found]
    return [as_text(item.get("msg", item) if isinstance(item, Mapping) else item) for item in items]


def named_diffs(task: Any, data: Mapping[str, Any]) -> list[Any]:
    """Returns a result's diffs with the name of their file, which Ansible leaves out for a new one."""
    diffs = data.get("diff") or []
    invocation = data.get("invocation") or {}
    places = [data, invocation.get("module_args"), invocation, task.args]
    names = [place[key] for place in places if isinstance(place, Mapping) for key in ("dest", "path") if place.get(key)]
    header = {"before_header": names[0]} if names else {}
    return [{**header, **diff} for diff in (diffs if isinstance(diffs, list) else [diffs]) if isinstance(diff, Mapping)]


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "rollcall_events"

    def __init__(self) -> None:
        super().__init__()
        os.set_inheritable(EVENTS_DESCRIPTOR, False)
        passwords.keep_passwords()
        modules.compile_once()
        self.marker = os.environ["ROLLCALL_MARKER"]
        self.at_marker = False
        self.warned: set[tuple[str, str]] = set()
        self.unanswered: dict[str, str] = {}  # by play
        self.reader = effects.Reader()
        self.looped: set[tuple[str, str]] = set()  # the hosts and tasks whose items have been read

    def emit(self, detail: effects.Detail | None = None, **texts: str) -> None:
        event: dict[str, object] = {name: shortened(text) for name, text in texts.items()}
        event["detail"] = detail
        with open(EVENTS_DESCRIPTOR, "w", encoding="utf-8", errors="replace", closefd=False) as events:
            events.write(json.dumps(event, ensure_ascii=False) + "\n")

    def refuse(self, problem: str) -> NoReturn:
        self.emit(type="refused", text=problem)
        sys.exit(1)  # Ansible would catch anything else, and go on

    def warn(self, machine: str, task: Any, text: str) -> None:
        """Says a thing once, as Ansible does."""
        if (machine, text) not in self.warned:
            self.warned.add((machine, text))
            self.emit(type="output", machine=machine, task=task.get_name() if machine else "", text=text)

    def emit_result(self, result: Any, status: str) -> None:
        host, task, data = parts(result)
        if self.at_marker:
            self.emit(type="finished", machine=host.get_name())
            return
        for warning in notices(data, "warnings"):
            self.warn(host.get_name(), task, f"[WARNING]: {warning}")
        for deprecation in notices(data, "deprecations") if constants.DEPRECATION_WARNINGS else []:
            self.warn("", task, f"[DEPRECATION WARNING]: {deprecation}")
        text = "" if status == "skipped" else describe(task, data, status not in ("ok", "changed"))
        if status == "changed" and task.diff and (guards.ORDERS["logDiffs"] or effects.written(task, "diff")):
            text = self.differences(task, data) or text
        if (host.get_name(), task._uuid) in self.looped:
            self.looped.remove((host.get_name(), task._uuid))
        elif status != "unreachable":
            self.emit_detail(result, status)
        self.emit(type="result", machine=host.get_name(), task=task.get_name(), status=status, text=text)

    def emit_detail(self, result: Any, status: str) -> None:
        if not guards.ORDERS["effects"]:
            return
        host, task, data = parts(result)
        text = describe(task, data, True) if status in ("failed", "ignored") else ""
        try:
            status, detail = self.reader.read(host.get_name(), task, data, status)
        except Exception:  # a module can return anything, and its effect must not go unreported
            detail = effects.Detail(place=effects.place_of(task), module=task.action, unshown="an unreadable result")
        self.emit(detail, type="detail", machine=host.get_name(), task=task.get_name(), status=status, text=text)

    def emit_ending(self, host: str, task: Any) -> None:
        if self.at_marker:
            return
        status, detail = self.reader.read(host, task, {"skip_reason": ""}, "skipped")
        self.emit(detail, type="detail", machine=host, task=task.get_name(), status=status)

    def emit_item(self, result: Any, status: str) -> None:
        host, task, _ = parts(result)
        self.looped.add((host.get_name(), task._uuid))
        self.emit_detail(result, status)

    def differences(self, task: Any, data: Mapping[str, Any]) -> str:
        items = [item for item in data.get("results", []) if isinstance(item, Mapping)] or [data]
        diffs = [diff for item in items if item.get("changed") for diff in named_diffs(task, item)]
        text = str(self._get_diff(diffs)).rstrip()
        # Rollcall knows a diff by how it starts, and a module can write its own.
        return text if not text or text.startswith(DIFF_STARTS) else "--- before\n+++ after\n" + text

    def v2_playbook_on_start(self, playbook: Any) -> None:
        try:
            self.look_through(playbook.get_plays())
        except Exception as error:  # or the run would go on unguarded
            self.refuse(f"Rollcall could not look through the playbooks: {error}")

    def look_through(self, plays: list[Any]) -> None:
        guards.guard_tasks(plays[0].get_variable_manager().extra_vars)
        if guards.ORDERS["restrained"]:
            guards.restrain_tasks()
        if guards.ORDERS["effects"] and guards.ORDERS["check"]:
            effects.watch_endings(self.emit_ending)
        for play in plays:
            problem = self.unanswered[play._uuid] = guards.answer_prompts(play)
            if guards.hosts_of(play) or (problem and guards.is_template(play.hosts)):
                if problem := problem or guards.certain_pause(play):
                    self.refuse(problem)
        if guards.ORDERS["tags"] or guards.ORDERS["survey"]:
            tags = guards.Tags(plays).found
            if problem := guards.tags_problem(tags):
                self.refuse(problem)
            if guards.ORDERS["survey"]:
                for tag in tags | {"all"}:
                    self.emit(type="tag", text=tag)
                sys.exit(0)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        for name in stats.rescued:
            if not stats.failures.get(name) and not stats.dark.get(name):
                self.emit(type="rescued", machine=name)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self.at_marker = play.get_name() == self.marker
        if self.at_marker:
            # No choice of tags, not even --skip-tags always, may leave the marker out.
            original = play.tasks[0]._play
            original.only_tags, original.skip_tags = frozenset(["all"]), frozenset()
            return
        variables = play.get_variable_manager().get_vars(play=play)
        # For a play that matches nothing, the batch is every host.
        in_play = set(variables.get("ansible_play_hosts_all", []))
        if in_play and self.unanswered.get(play._uuid):  # its hosts came from add_host or group_by
            self.refuse(self.unanswered[play._uuid])
        for name in variables.get("ansible_play_batch", []):
            if name in in_play:
                self.emit(type="matched", machine=name)

    def v2_runner_on_ok(self, result: Any) -> None:
        self.emit_result(result, "changed" if result.is_changed() else "ok")

    def v2_runner_on_skipped(self, result: Any) -> None:
        self.emit_result(result, "skipped")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.emit_result(result, "ignored" if ignore_errors else "failed")

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self.emit_item(result, "changed" if result.is_changed() else "ok")

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self.emit_item(result, "skipped")

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self.emit_item(result, "failed")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.emit_result(result, "ignored" if parts(result)[1].ignore_unreachable else "unreachable")
