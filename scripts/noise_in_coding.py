#!/usr/bin/env python3
"""Measures what the hook sends to a coding agent when none of the rules is about its work.

RULE_SETS holds folders of rules with no scope, on subjects unrelated to every REPOSITORY. Each set
meets each repository in one conversation, made from commits that no other conversation uses.
A conversation's calls and its prompts are played apart, since a rule is sent only once and either
would hide the other's noise. No command is run.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from statistics import median

from commit_steps import Commit, calls_for, git, read_commit
from measuring import (
    CLIENTS,
    Call,
    Client,
    Conversation,
    Piece,
    Project,
    Prompt,
    argument_parser,
    folder,
    print_goal,
    print_row,
    read_cases,
    scratch_project,
    share,
    size_of,
)

CALLS = 100
FILES_PER_COMMIT = 8
HUNKS_PER_FILE = 3
DESIGN_DOCUMENT = re.compile(
    r"docs?/.*(design|architecture).*\.(md|rst)", re.IGNORECASE
)
# Claude Code records its own notices as if the user had typed them.
NOT_TYPED = ("<", "[Request interrupted", "Caveat:")


@dataclass(frozen=True)
class Script:
    """What happens in one conversation."""

    title: str
    project: Project
    client: Client
    prompts: list[Prompt]
    calls: list[Call]


@dataclass(frozen=True)
class Outcome:
    script: Script
    introduction: int
    with_calls: list[Piece]
    with_prompts: list[Piece]

    @property
    def call_bytes(self) -> int:
        return self.introduction + size_of(self.with_calls)


def ordinary_commits(repository: Path) -> Iterator[Commit]:
    """The newest first, without merges, bots' commits and sweeping changes."""
    log = git(repository, "log", "--no-merges", "-2000", "--format=%H %an")
    for line in log.splitlines():
        revision, _, author = line.partition(" ")
        if "[bot]" in author:
            continue
        try:
            commit = read_commit(repository, revision)
        except subprocess.CalledProcessError:
            continue  # A partial clone lacks some files.
        if 1 <= len(commit.changes) <= FILES_PER_COMMIT:
            yield commit


def design_documents(repository: Path) -> Iterator[str]:
    for path in git(repository, "ls-tree", "-r", "--name-only", "HEAD").splitlines():
        if DESIGN_DOCUMENT.fullmatch(path):
            yield git(repository, "show", f"HEAD:{path}")


def from_history(
    repository: Path, projects: dict[str, Project], offset: int
) -> Iterator[Script]:
    """Every third conversation opens with a plan. `offset` varies which, and the clients."""
    commits = ordinary_commits(repository)
    documents = design_documents(repository)
    for number, (rule_set, project) in enumerate(projects.items(), start=offset):
        client = CLIENTS[number % len(CLIENTS)]
        messages: list[str] = []
        calls: list[Call] = []
        while len(calls) < CALLS:
            commit = next(commits, None)
            if commit is None:
                sys.exit(f"{repository} has too few commits; give fewer rule sets")
            messages.append(commit.message)
            calls += calls_for(commit, client, project.root, HUNKS_PER_FILE)
        title = f"{repository.name}, {rule_set}, {client}"
        if number % 3 == 0:
            document = next(documents, None) if number % 2 == 0 else None
            plan = document or "\n\n".join(f"## {message}" for message in messages)
            messages.insert(0, f"Implement the following plan:\n\n{plan}")
            title += ", plan"
        yield Script(title, project, client, [*map(Prompt, messages)], calls)


def from_transcript(path: Path, rule_set: str, project: Project) -> Script:
    """The main thread of a Claude Code transcript, moved into the project's folder."""
    entries = [entry for entry in read_cases(path) if "message" in entry]
    prompts, calls = [], []
    for entry in entries:
        if any(entry.get(key) for key in ("isSidechain", "isMeta", "isCompactSummary")):
            continue
        content = entry["message"]["content"]
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        for block in content:
            if block["type"] == "tool_use":
                moved = json.dumps(block["input"]).replace(
                    json.dumps(entries[0]["cwd"])[1:-1],
                    json.dumps(str(project.root))[1:-1],
                )
                calls.append(Call(block["name"], json.loads(moved)))
            elif is_typed(entry["type"], block.get("text", "")):
                prompts.append(Prompt(block["text"]))
    title = f"transcript {path.stem[:8]}, {rule_set}"
    return Script(title, project, "claude", prompts, calls)


def is_typed(role: str, text: str) -> bool:
    return role == "user" and bool(text) and not text.startswith(NOT_TYPED)


def play(script: Script) -> Outcome:
    conversation = Conversation(script.project, script.client)
    return Outcome(
        script,
        len(conversation.introduction.encode()),
        conversation.play(script.calls),
        Conversation(script.project, script.client).play(script.prompts),
    )


def count(pieces: Sequence[Piece], kind: str) -> int:
    return sum(piece.kind == kind for piece in pieces)


def print_conversations(outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        script = outcome.script
        print(
            f"{script.title}: {len(script.calls)} calls, {outcome.call_bytes} bytes; "
            f"{len(script.prompts)} prompts, {size_of(outcome.with_prompts)} bytes"
        )
        for piece in outcome.with_calls + outcome.with_prompts:
            if piece.kind != "overhead":
                print(f"    unwanted {piece}")
    print()


def print_figures(title: str, outcomes: Sequence[Outcome]) -> None:
    total = len(outcomes)
    calls = sum(len(outcome.script.calls) for outcome in outcomes)
    prompts = sum(len(outcome.script.prompts) for outcome in outcomes)
    print(f"{title}: {total} conversations, {calls} calls, {prompts} prompts")

    with_text = sum(count(outcome.with_calls, "rule") > 0 for outcome in outcomes)
    sizes = [outcome.call_bytes for outcome in outcomes]
    middle, most = median(sizes), max(sizes)
    print_goal(
        "  calls: got a rule's text",
        share(with_text, total),
        "at most 0.10",
        with_text * 10 <= total,
    )
    print_goal("  calls: median bytes", f"{middle:.0f}", "under 500", middle < 500)
    print_goal("  calls: most bytes", most, "at most 4000", most <= 4000)
    print_row("    of which the introduction", max(o.introduction for o in outcomes))

    with_text = sum(count(outcome.with_prompts, "rule") > 0 for outcome in outcomes)
    named = sum(bool(outcome.with_prompts) for outcome in outcomes)
    sizes = [size_of(outcome.with_prompts) for outcome in outcomes]
    print_goal(
        "  prompts: got a rule's text",
        share(with_text, total),
        "at most 0.20",
        with_text * 5 <= total,
    )
    print_row("  prompts: got anything, even a line", share(named, total))
    print_row("  prompts: median bytes", f"{median(sizes):.0f}")
    print_row("  prompts: most bytes", max(sizes))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("rule_sets", metavar="RULE_SETS", type=folder)
    parser.add_argument("repositories", metavar="REPOSITORY", type=folder, nargs="+")
    parser.add_argument(
        "--transcripts",
        metavar="FOLDER",
        type=folder,
        help="Claude Code transcripts (*.jsonl), each played against one of the sets",
    )
    args = parser.parse_args()
    rule_sets = sorted(path for path in args.rule_sets.iterdir() if path.is_dir())
    if not rule_sets:
        parser.error(f"there is no folder of rules in {args.rule_sets}")

    with ExitStack() as stack:
        projects = {
            rules.name: stack.enter_context(scratch_project(args.briefgate, rules))
            for rules in rule_sets
        }
        for project in projects.values():
            project.require_unscoped_rules()
        pool = stack.enter_context(ThreadPoolExecutor(os.cpu_count()))
        histories = (
            script
            for offset, repository in enumerate(args.repositories)
            for script in from_history(repository, projects, offset)
        )
        paths = sorted(args.transcripts.glob("*.jsonl")) if args.transcripts else []
        transcripts = (
            from_transcript(path, rule_set, projects[rule_set])
            for path, rule_set in zip(paths, cycle(projects))
        )
        made = list(pool.map(play, histories))
        recorded = list(pool.map(play, transcripts))

    if args.verbose:
        print_conversations(made + recorded)
    print_figures("from history", made)
    if recorded:
        print_figures("from transcripts", recorded)
        print_figures("together", made + recorded)


if __name__ == "__main__":
    main()
