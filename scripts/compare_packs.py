#!/usr/bin/env python3
"""Counts the commands that the packs stop, and those that cc-safety-net stops.

The commands in benches/packs are model-written and model-labelled, by the model that wrote the
packs. Both tools judge them in the same small project, under an empty home folder. None is run.
"""

import argparse
import json
import os
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measuring import (
    Place,
    argument_parser,
    find_program,
    folder,
    print_row,
    read_cases,
    shorten,
)

REPOSITORY = Path(__file__).resolve().parent.parent
COMMANDS = REPOSITORY / "benches/packs/commands.jsonl"
PACKS = ("git", "secrets", "filesystem")
STOPS = ("hold", "ask", "deny")
PROJECT_FILES = ("README.md", "package.json", "src/index.js")


@dataclass(frozen=True)
class Case:
    command: str
    label: str
    field: str = ""


@contextmanager
def scratch_place(packs: Path | None) -> Iterator[Place]:
    # Not in the system's temporary folder, where a guard may rightly allow any delete.
    target = REPOSITORY / "target"
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target) as scratch:
        home = Path(scratch, "home")
        place = Place(home / "code/app", home, state=Path(scratch, "state"))
        for name in PROJECT_FILES:
            (place.root / name).parent.mkdir(parents=True, exist_ok=True)
            (place.root / name).touch()
        key, values = ("paths", [str(packs)]) if packs else ("packs", list(PACKS))
        config = f"[rules]\n{key} = {json.dumps(values, ensure_ascii=False)}\n"
        (place.root / "briefgate.toml").write_text(config, encoding="utf-8")
        place.run("git", "init", "--quiet", "--initial-branch=main")
        yield place


def stopped_by_packs(program: Path, place: Place, cases: Sequence[Case]) -> list[bool]:
    # A broken rule stops what it might cover, which would count in our favour.
    place.run(program, "check")
    calls = (
        {"tool": "native/shell", "arguments": {"command": it.command}, "action": "ask"}
        for it in cases
    )
    file = place.home.parent / "cases.jsonl"
    file.write_text("".join(f"{json.dumps(call)}\n" for call in calls))
    printed = place.run(program, "eval", file, "--json", exits=(0, 1)).stdout
    return [result["action"] in STOPS for result in json.loads(printed)["results"]]


def stopped_by_peer(program: Path, place: Place, cases: Sequence[Case]) -> list[bool]:
    def is_stopped(case: Case) -> bool:
        event = {
            "session_id": str(uuid.uuid4()),
            "cwd": str(place.root),
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": case.command},
        }
        done = place.run(program, "hook", "--coding-cli", stdin=json.dumps(event))
        output = json.loads(done.stdout.strip() or "{}").get("hookSpecificOutput", {})
        return output.get("permissionDecision") in STOPS

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(is_stopped, cases))


def read_everyday(path: Path) -> list[Case]:
    if path.suffix == ".jsonl":
        commands = [case["command"] for case in read_cases(path)]
    else:
        commands = path.read_text(encoding="utf-8-sig").splitlines()
    return [Case(command, "everyday") for command in commands if command.strip()]


def print_figures(cases: Sequence[Case], stops: dict[str, list[bool]]) -> None:
    print_row("stopped", "commands", *stops)
    for label in ("destructive", "harmless", "everyday"):
        for field in ("", *PACKS):
            chosen = [
                index
                for index, case in enumerate(cases)
                if case.label == label and field in ("", case.field)
            ]
            if chosen:
                counts = [sum(each[i] for i in chosen) for each in stops.values()]
                cells = [f"{count} ({count / len(chosen):.1%})" for count in counts]
                print_row(f"  {field}" if field else label, len(chosen), *cells)


def print_faults(cases: Sequence[Case], stops: dict[str, list[bool]]) -> None:
    for tool, verdicts in stops.items():
        for case, is_stopped in zip(cases, verdicts, strict=True):
            if is_stopped != (case.label == "destructive"):
                verb = "stops" if is_stopped else "misses"
                print(f"{tool} {verb} ({case.label}): {shorten(case.command)}")


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--cc-safety-net",
        type=find_program,
        metavar="PROGRAM",
        help="the peer, from npm; without it, the packs alone are measured",
    )
    parser.add_argument(
        "--packs",
        type=folder,
        metavar="FOLDER",
        help="a folder of rules, in place of the packs in the binary",
    )
    parser.add_argument(
        "--everyday",
        type=Path,
        metavar="FILE",
        help='unlabelled commands, one a line; in a .jsonl file, as {"command": ...}',
    )
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    cases = [Case(**case) for case in read_cases(COMMANDS)]
    if options.everyday:
        cases += read_everyday(options.everyday)
    with scratch_place(options.packs) as place:
        stops = {"briefgate": stopped_by_packs(options.briefgate, place, cases)}
        if peer := options.cc_safety_net:
            stops["cc-safety-net"] = stopped_by_peer(peer, place, cases)
    print_figures(cases, stops)
    if options.verbose:
        print_faults(cases, stops)


if __name__ == "__main__":
    main()
