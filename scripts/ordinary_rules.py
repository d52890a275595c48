#!/usr/bin/env python3
"""Measures whether a small team's unscoped rules come with the calls that they are about.

FOLDER holds `eval` sets of Claude Code's calls: each a `TEAM/rules` folder with a `TEAM/cases.jsonl`
beside it. Those in benches/relevance are model-written and model-labelled. Each call goes through
the hook as the first of a conversation, and is never run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import (
    Call,
    Conversation,
    Piece,
    Project,
    argument_parser,
    folder,
    print_goal,
    print_row,
    read_cases,
    scratch_project,
    share,
)

TEAMS = Path(__file__).resolve().parent.parent / "benches/relevance"


@dataclass(frozen=True)
class Outcome:
    call: Call
    expected: list[str]
    pieces: list[Piece]

    @property
    def arrivals(self) -> set[str]:
        return {piece.kind for piece in self.pieces if piece.name in self.expected}

    @property
    def unwanted(self) -> list[Piece]:
        return [p for p in self.pieces if p.name and p.name not in self.expected]


def play(project: Project, case: dict[str, Any]) -> Outcome:
    # Claude Code's paths are absolute, and a case cannot know where the project lies.
    arguments = {
        key: str(project.root / value) if key in ("file_path", "path") else value
        for key, value in case["arguments"].items()
    }
    call = Call(case["tool"].removeprefix("native/"), arguments)
    return Outcome(call, case["expect"], Conversation(project, "claude").play([call]))


def print_faults(outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        if outcome.expected and "rule" not in outcome.arrivals:
            fault = "only a line for" if outcome.arrivals else "missing"
            print(f"    {fault} {' or '.join(outcome.expected)}, with {outcome.call}")
        for piece in outcome.unwanted:
            print(f"    unwanted {piece}")


def print_figures(outcomes: Sequence[Outcome]) -> None:
    wanting = [outcome for outcome in outcomes if outcome.expected]
    everyday = [outcome for outcome in outcomes if not outcome.expected]
    sent = sum("rule" in outcome.arrivals for outcome in wanting)
    print_goal(
        "  the rule is sent",
        share(sent, len(wanting)),
        "at least 0.90",
        sent * 10 >= len(wanting) * 9,
    )
    named = sum(bool(outcome.arrivals) for outcome in wanting)
    print_row("  the rule is sent or has a line", share(named, len(wanting)))
    for title, group in (
        ("no other rule is sent with it", wanting),
        ("everyday calls get no rule's text", everyday),
    ):
        clean = sum(all(p.kind != "rule" for p in o.unwanted) for o in group)
        print_row(f"  {title}", share(clean, len(group)))
    silent = sum(not outcome.pieces for outcome in everyday)
    print_row("  everyday calls get nothing at all", share(silent, len(everyday)))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "folder", metavar="FOLDER", type=folder, nargs="?", default=TEAMS
    )
    args = parser.parse_args()
    sets = sorted(args.folder.glob("*/cases.jsonl"))
    if not sets:
        parser.error(f"there is no TEAM/cases.jsonl in {args.folder}")

    everything: list[Outcome] = []
    for cases in sets:
        with scratch_project(args.briefgate, cases.parent / "rules") as project:
            project.require_unscoped_rules()
            outcomes = [play(project, case) for case in read_cases(cases)]
        print(f"{cases.parent.name}: {len(project.rules)} rules")
        if args.verbose:
            print_faults(outcomes)
        print_figures(outcomes)
        everything += outcomes
    if len(sets) > 1:
        print("together")
        print_figures(everything)


if __name__ == "__main__":
    main()
