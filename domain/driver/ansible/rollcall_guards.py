"""Refuses what Ansible would do in silence with nobody watching.

That is: take None for an answer, walk past a question, run nothing for a
mistyped tag, and reach a machine that is on hold.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.executor.task_executor import TaskExecutor
from ansible.playbook.block import Block
from ansible.playbook.role.include import RoleInclude

# The type orders, in guards.go, says what these mean.
ORDERS = json.loads(Path(os.environ["ROLLCALL_ORDERS"]).read_bytes())

SPECIAL_TAGS = {"all", "always", "never", "tagged", "untagged"}
TASK_INCLUDES = {"include", "include_tasks", "import_tasks"}
ROLE_INCLUDES = {"include_role", "import_role"}
INCLUDES = TASK_INCLUDES | ROLE_INCLUDES
# These never connect, wherever they are delegated to.
CONTROLLER_ACTIONS = {
    "add_host", "assert", "debug", "fail", "group_by", "include_vars", "pause", "set_fact", "set_stats",
}


def short(action: object) -> str:
    return str(action).removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")


def is_template(text: object) -> bool:
    return "{{" in str(text) or "{%" in str(text)


def tasks_in(items: Iterable[Any], rescues: bool) -> Iterator[Any]:
    for item in items:
        if isinstance(item, Block):
            yield from tasks_in([*item.block, *(item.rescue if rescues else []), *item.always], rescues)
        elif not item.implicit:
            yield item


def tags_of(written: Any) -> set[str]:
    if isinstance(written, (list, tuple)):
        return {tag for item in written for tag in tags_of(item)}
    return {tag.strip() for tag in str(written).split(",")} - {""}


def is_selected(task: Any) -> bool:
    """Reports whether the command line chooses a task. Ansible's own test would template its tags too early."""
    tags = tags_of(task.tags)
    names = tags | ({"tagged"} if tags else {"untagged"}) | {"all"}
    choosers = tags if "never" in tags else names
    chosen = "always" in tags or choosers & set(context.CLIARGS["tags"])
    skippers = tags if "always" in tags else names
    return bool(chosen) and not skippers & set(context.CLIARGS["skip_tags"])


def hosts_of(play: Any) -> list[Any]:
    """Returns the hosts that a play is known to be for, before any has run."""
    return [] if is_template(play.hosts) else list(play.get_variable_manager()._inventory.get_hosts(play.hosts))


def answer_prompts(play: Any) -> str:
    """Answers a play's vars_prompt from the inventory, and returns what is wrong if it cannot."""
    manager = play.get_variable_manager()
    unanswered = []
    for prompt in list(play.vars_prompt or []):
        name = prompt["name"]
        if name in manager.extra_vars or prompt.get("default") is not None:
            continue
        hosts = [host for host in hosts_of(play) if not host.implicit] or manager._inventory.get_hosts("all")
        answers = [given[name] for given in (manager.get_vars(host=host) for host in hosts) if name in given]
        if len(answers) < max(len(hosts), 1):
            unanswered.append(f"{name} (as its {prompt['encrypt']} hash)" if prompt.get("encrypt") else name)
            continue
        play.vars_prompt.remove(prompt)
        play.vars.pop(name, None)
        if all(answer == answers[0] for answer in answers):
            play.vars[name] = answers[0]  # where the play's own keywords and localhost see it too
    if not unanswered:
        return ""
    return (
        f"The play '{play.get_name()}' has a vars_prompt, and nobody is at a terminal to answer it. "
        f"Set {', '.join(unanswered)} in the node set's variables, or in the extraVars of the Playbook or the job."
    )


def waits_for_answer(task: Any, extra_vars: Mapping[str, Any]) -> bool:
    if short(task.action) != "pause" or task.register in extra_vars:
        return False
    return all(task.args.get(name) is None for name in ("seconds", "minutes", "_raw_params", "_variable_params"))


def pause_problem(task: Any) -> str:
    answer = f" To answer it, set {task.register} to {{user_input: ANSWER}} in extraVars." if task.register else ""
    return (
        f"The task '{task.get_name()}' pauses for an answer, and nobody is at a terminal to give one. "
        "Skip it with when or skipTags, and use rollout.approval to have someone confirm, "
        f"or rollout.soak to wait between batches.{answer}"
    )


def certain_pause(play: Any) -> str:
    """Returns what is wrong if a play is sure to come to a question."""
    for task in tasks_in(play.compile(), rescues=False):
        if short(task.action) == "meta" and task.args.get("_raw_params", "").startswith("end_"):
            break
        certain = not (task.when or task.loop is not None or task.ignore_errors or is_template(task.tags))
        if certain and waits_for_answer(task, play.get_variable_manager().extra_vars) and is_selected(task):
            return pause_problem(task)
    return ""


class Tags:
    """The tags that can choose a task. Where an include has a variable for a name, any file may be meant."""

    def __init__(self, plays: Iterable[Any]) -> None:
        self.found: set[str] = set()
        self.seen: set[Path] = set()
        for self.play in plays:
            for task in tasks_in(self.play.compile(), rescues=True):
                self.found |= tags_of(task.tags)
                if short(task.action) in INCLUDES and (is_selected(task) or short(task.action) == "include"):
                    self.walk({task.action: task.args}, Path(task.get_path().rpartition(":")[0]))

    def walk(self, data: Any, file: Path) -> None:
        if isinstance(data, list):
            for item in data:
                self.walk(item, file)
        elif isinstance(data, Mapping):
            for key, content in data.items():
                if key == "tags" and not isinstance(content, Mapping):
                    self.found |= tags_of(content)
                elif short(key) in TASK_INCLUDES:
                    self.follow_file(content, file)
                elif short(key) in ROLE_INCLUDES:
                    self.follow_role(content, file)
                elif key == "dependencies" and file.parent.name == "meta":
                    for role in content or []:
                        self.follow_role(role, file)
                if key in ("block", "rescue", "always", "args", "apply", "dependencies") or short(key) in INCLUDES:
                    self.walk(content, file)

    def follow_file(self, args: Any, file: Path) -> None:
        name = str(args.get("file") or args.get("_raw_params") if isinstance(args, Mapping) else args)
        role_tasks = [folder for folder in file.parents if folder.name == "tasks"]
        folders = [file.parent, *role_tasks, Path(self.play._included_path or ".")]
        found = [folder / name for folder in folders if not is_template(name) and (folder / name).is_file()]
        self.read(found or yaml_files([*folders, Path.cwd()]))

    def follow_role(self, args: Any, file: Path) -> None:
        name = args.get("role") or args.get("name") if isinstance(args, Mapping) else args
        manager, loader = self.play.get_variable_manager(), self.play.get_loader()
        try:
            role = RoleInclude.load(name, play=self.play, variable_manager=manager, loader=loader)
            folders = [Path(role.get_role_path(), "tasks"), Path(role.get_role_path(), "meta")]
        except AnsibleError:
            siblings = [folder for folder in file.parents if folder.name == "roles"]
            folders = [Path.cwd(), *siblings[:1], *map(Path, constants.DEFAULT_ROLES_PATH)]
        self.read(yaml_files(folders))

    def read(self, files: Iterable[Path]) -> None:
        for file in files:
            if file.resolve() not in self.seen:
                self.seen.add(file.resolve())
                try:
                    data = self.play.get_loader().load_from_file(str(file))
                except AnsibleError:
                    continue  # nor could Ansible include it
                if isinstance(data, list) or file.parent.name == "meta":  # and not variables, of which one may be tags
                    self.walk(data, file)


def yaml_files(folders: Iterable[Path]) -> list[Path]:
    return [file for folder in folders for file in folder.rglob("*") if file.suffix in (".yml", ".yaml")]


def tags_problem(existing: set[str]) -> str:
    """Returns what is wrong with the tags that the run asks for."""
    wanted = tags_of(ORDERS["tags"] or [])
    existing = existing | set(ORDERS["tagsElsewhere"] or [])
    missing = wanted - existing - SPECIAL_TAGS
    if not missing or any(map(is_template, existing)) or (ORDERS["anyTagWillDo"] and missing != wanted):
        return ""
    names = ", ".join(sorted(existing - SPECIAL_TAGS))
    choice = f"The tags are: {names}." if names else "The playbooks have no tags."
    return (
        f"No task has the tag {' or '.join(sorted(missing))}. {choice} "
        "A tag within include_tasks or include_role counts only if the include has it too, or is tagged always."
    )


def option(connection: Any, *names: str) -> Any:
    for name in names:
        try:
            if value := connection.get_option(name):
                return value
        except (KeyError, AnsibleError):
            continue  # each kind of connection has its own options
    return None


def hold_on(name: str, connection: Any) -> Any:
    """Returns the hold on the machine that a connection leads to, or None."""
    address = str(option(connection, "host", "remote_addr") or connection._play_context.remote_addr or name).lower()
    port = str(option(connection, "port") or 22)
    for held in ORDERS["held"]:
        at_address = address in (known.lower() for known in held["addresses"]) and held["port"] in ("", port)
        elsewhere = connection.transport == "local" or name in (held["neighbours"] or [])
        if name == held["name"] or (at_address and not elsewhere):
            return held
    return None


def guard_tasks(extra_vars: Mapping[str, Any]) -> None:
    """Checks each task in its worker, after its conditions and before it connects. A callback cannot fail one."""
    original = TaskExecutor._set_connection_options

    def guarded(executor: Any, variables: Any, templar: Any) -> Any:
        result = original(executor, variables, templar)
        task = executor._task
        problem = pause_problem(task) if waits_for_answer(task, extra_vars) else ""
        if ORDERS["held"] and short(task.action) not in CONTROLLER_ACTIONS:
            if held := hold_on(str(task.delegate_to or executor._host.name), executor._connection):
                reason = held["reason"].rstrip(".")
                problem = f"This task would reach {held['name']}. {reason}. Release the hold, and retry."
        if problem:
            templar.available_variables = executor._job_vars  # or a loop's label would fail, and hide the problem
            raise AnsibleError(problem)
        return result

    TaskExecutor._set_connection_options = guarded


def is_withheld(task: Any) -> bool:
    """Reports whether a restrained run skips a task: it turns check mode off, or its module is the playbook's own."""
    module = str(task.resolved_action or task.action)
    may_act = not task.check_mode or "." not in module
    return bool(ORDERS["restrained"]) and may_act and short(task.action) not in CONTROLLER_ACTIONS


class Withheld(BaseException):
    """Passes the handlers with which Ansible would make a failure of it."""


def restrain_tasks() -> None:
    """Skips in its worker each task that could act in check mode, once its keywords are templated."""
    connect, execute = TaskExecutor._set_connection_options, TaskExecutor._execute

    def restrained(executor: Any, variables: Any, templar: Any) -> Any:
        if is_withheld(executor._task):
            templar.available_variables = executor._job_vars
            raise Withheld
        return connect(executor, variables, templar)

    def skipping(executor: Any, *args: Any, **keywords: Any) -> Any:
        try:
            return execute(executor, *args, **keywords)
        except Withheld:
            return {"changed": False, "skipped": True, "_ansible_no_log": executor._task.no_log}

    TaskExecutor._set_connection_options, TaskExecutor._execute = restrained, skipping
