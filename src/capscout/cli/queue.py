"""`capscout queue`."""

from typing import Any

import click

from capscout.catalogue.queue import Queue
from capscout.catalogue.task import COUNTS, Asker, Task, TaskStatus
from capscout.cli.options import json_option, yes_option
from capscout.cli.output import confirm, print_json, print_line, print_table, say, should_ask
from capscout.core.values.text import shorten

_count = click.IntRange(min=0)


@click.group("queue")
def command() -> None:
    """Manage the tasks that wait for an agent's search."""


@command.command()
@click.argument("text", nargs=-1)
@click.option("--by", type=click.Choice([*map(str, Asker)]), default="human", show_default=True)
@json_option
def add(text: tuple[str, ...], by: str, as_json: bool) -> None:
    """Add a task to the queue."""
    _print(Queue().add(" ".join(text), by=by), as_json)


@command.command("list")
@click.option("--status", type=click.Choice([*map(str, TaskStatus)]), help="Only these tasks.")
@json_option
def list_tasks(status: str | None, as_json: bool) -> None:
    """Show the tasks, newest first."""
    contents = Queue().list()
    tasks = [task for task in contents.items if status in (None, task.status)]
    if as_json:
        print_json({"tasks": [task.to_dict() for task in tasks], "problems": contents.problems})
    elif tasks:
        rows = ([t.id, t.status, t.by, *(getattr(t, n) for n in COUNTS), t.text] for t in tasks)
        print_table(["id", "status", "by", *COUNTS, "task"], rows)
    else:
        say(f"No {status} tasks." if status else "No tasks. Ask with: capscout queue add TEXT")
    for problem in contents.problems:
        say(f"warning: {problem}")


@command.command()
@click.argument("task_id", metavar="[ID]", required=False)
@click.option("--agent", metavar="NAME", help="The name of the agent that claims it.")
@json_option
def claim(task_id: str | None, agent: str | None, as_json: bool) -> None:
    """Claim a task for an hour: this one, or else the one that has waited longest."""
    if task := Queue().claim(task_id, agent=agent):
        _print(task, as_json)
        return
    say("No task is waiting.")
    if as_json:
        print_json(None)


@command.command()
@click.argument("task_id", metavar="ID")
@click.option("--found", type=_count, metavar="N", help="How many the search found.")
@click.option("--triaged", type=_count, metavar="N", help="How many survived triage.")
@click.option("--judged", type=_count, metavar="N", help="How many had a hearing.")
@click.option("--added", type=_count, metavar="N", help="How many entered the catalogue.")
@click.option("--note", metavar="TEXT", help="What came of it.")
@click.option("--agent", metavar="NAME", help="Refuse if the claim is no longer this agent's.")
@json_option
def finish(task_id: str, as_json: bool, **results: Any) -> None:
    """Close a task. Counts that are not given stay as they are."""
    _print(Queue().finish(task_id, **results), as_json)


@command.command()
@click.argument("task_id", metavar="ID")
@yes_option
@json_option
def dismiss(task_id: str, yes: bool, as_json: bool) -> None:
    """Take a task off the queue. On a terminal, it asks first if an agent holds it."""
    queue = Queue()
    for task in queue.list().items if should_ask(yes, as_json) else ():
        if task.id == task_id and task.status is TaskStatus.TAKEN:
            holder = shorten(task.taken_by or "An agent", 60)
            confirm(f'{holder} is working on "{shorten(task.text, 100)}". Dismiss it?')
    row = queue.dismiss(task_id)
    if as_json:
        print_json(row)
    else:
        print_line(f"Dismissed {task_id}.")


def _print(task: Task, as_json: bool) -> None:
    if as_json:
        print_json(task.to_dict())
    else:
        print_line(f"{task.id} {task.status}: {task.text}")
