#!/usr/bin/env python3
"""Plays a commit as a task in a project with rules of its own, for a reader to judge what is sent.

Run `briefgate init --yes` in REPOSITORY first. The commit's prompt, reads, edits, tests and commit
are announced to the hook as Claude Code and as Codex would. Nothing is checked out, changed or run.

--sheet writes the task and each piece that was sent. A reader who has not seen the ranking answers
with a file of labels, and --labels then prints the useful share. A piece's id follows from its client,
step and text, so a label holds for as long as those stay the same.
"""

import hashlib
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from commit_steps import Commit, calls_for, read_commit
from measuring import (
    CLIENTS,
    Client,
    Conversation,
    Piece,
    Project,
    Prompt,
    Step,
    argument_parser,
    existing_project,
    folder,
    print_goal,
    print_row,
    size_of,
)

LABELS = {
    "useful": "an agent doing this task is better off for reading it",
    "useless": "it has no bearing on this task, or was already sent",
    "repeat": "this client loads the same text by itself",
}


@dataclass(frozen=True)
class Outcome:
    client: Client
    root: Path
    steps: list[Step]
    introduction: int
    pieces: list[Piece]

    @property
    def to_label(self) -> list[Piece]:
        """Overhead needs no label: it never counts as useful."""
        return [piece for piece in self.pieces if piece.kind != "overhead"]

    @property
    def size(self) -> int:
        return self.introduction + size_of(self.pieces)

    def id_of(self, piece: Piece) -> str:
        text = piece.text.replace(str(self.root), "")
        digest = hashlib.sha256(text.encode()).hexdigest()[:6]
        return f"{self.client}-{self.steps.index(piece.step) + 1}-{digest}"


def play(project: Project, commit: Commit, client: Client) -> Outcome:
    steps: list[Step] = [
        Prompt(commit.message),
        *calls_for(commit, client, project.root),
    ]
    conversation = Conversation(project, client)
    introduction = len(conversation.introduction.encode())
    return Outcome(client, project.root, steps, introduction, conversation.play(steps))


def quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


def sheet(commit: Commit, outcomes: Sequence[Outcome]) -> Iterator[str]:
    """The paragraphs of a Markdown page."""
    yield f"# What was sent for commit {commit.hash[:10]} of {outcomes[0].root.name}"
    yield "Write a line for each piece: its id, a label, and a reason if you like."
    yield "\n".join(f"- `{label}`: {meaning}" for label, meaning in LABELS.items())
    yield "## The task"
    yield quoted(commit.message)
    yield "\n".join(f"- `{change.path}`" for change in commit.changes)
    for outcome in outcomes:
        yield f"## Steps in {outcome.client}"
        for number, step in enumerate(outcome.steps, start=1):
            yield f"{number}. {step}"
            for piece in outcome.to_label:
                if piece.step is step:
                    yield f"### {outcome.id_of(piece)}: a {piece.kind}, {piece.size} bytes"
                    yield quoted(piece.text)


def read_labels(path: Path) -> dict[str, str]:
    labels = {}
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    for number, line in enumerate(lines, start=1):
        match line.split():
            case []:
                pass
            case [piece_id, label, *_] if label in LABELS:
                labels[piece_id] = label
            case _:
                sys.exit(f"{path}:{number}: write an id and one of {', '.join(LABELS)}")
    return labels


def print_useful_share(outcome: Outcome, labels: dict[str, str], verbose: bool) -> None:
    if unlabelled := set(map(outcome.id_of, outcome.to_label)) - set(labels):
        sys.exit(f"these pieces have no label: {', '.join(sorted(unlabelled))}")
    sizes: Counter[str] = Counter()
    for piece in outcome.to_label:
        label = labels[outcome.id_of(piece)]
        sizes[label] += piece.size
        if verbose and label != "useful":
            print(f"    {label} {piece}")
    print_row("  useful bytes", sizes["useful"])
    if outcome.to_label:
        useful = sizes["useful"] / outcome.size
        print_goal("  useful share", f"{useful:.2f}", "at least 0.80", useful >= 0.8)
    print_goal(
        "  bytes that the client had loaded",
        sizes["repeat"],
        "none",
        sizes["repeat"] == 0,
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("repository", metavar="REPOSITORY", type=folder)
    parser.add_argument("commit", metavar="COMMIT")
    parser.add_argument("--sheet", metavar="FILE", type=Path, help="the file to write")
    parser.add_argument("--labels", metavar="FILE", type=Path, help="the file to read")
    args = parser.parse_args()
    try:
        commit = read_commit(args.repository, args.commit)
    except subprocess.CalledProcessError as error:
        parser.error(error.stderr.strip())

    with existing_project(args.briefgate, args.repository) as project:
        outcomes = [play(project, commit, client) for client in CLIENTS]
    if args.sheet:
        page = "\n\n".join(sheet(commit, outcomes))
        args.sheet.write_text(f"{page}\n", encoding="utf-8")
    for outcome in outcomes:
        print(
            f"{outcome.client}: {len(outcome.steps)} steps, {len(outcome.to_label)} pieces"
        )
        overhead = size_of(outcome.pieces) - size_of(outcome.to_label)
        print_row("  bytes sent", outcome.size)
        print_row("    of which the introduction", outcome.introduction)
        print_row("    of which other overhead", overhead)
        if args.labels:
            print_useful_share(outcome, read_labels(args.labels), args.verbose)
        elif args.verbose:
            for piece in outcome.to_label:
                print(f"    {piece}")


if __name__ == "__main__":
    main()
