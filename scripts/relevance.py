#!/usr/bin/env python3
"""Measures how well briefgate chooses rules, by running `briefgate eval` on labelled sets.

FOLDER holds any number of sets, each a `SET/rules` folder with a `SET/cases.jsonl` beside it.
A set with `reject` labels has rules that resemble each other, and is reported in a table of its own.
docs/relevance.md says what the columns mean.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

SAMPLE_SIZES = (5, 10, 30)
SEED = 1
COLUMNS = ("hit@3", "hits in full", "or with a line", "negatives silent")


@dataclass(frozen=True)
class Outcome:
    """What briefgate did with one case."""

    kind: str
    expected: frozenset[str]
    rejected: frozenset[str]
    ranked: list[str]
    full: list[str]
    lines: list[str]

    @property
    def is_hit(self) -> bool:
        return not self.expected.isdisjoint(self.ranked[:3])

    @property
    def is_sent(self) -> bool:
        return not self.expected.isdisjoint(self.full)

    @property
    def is_sent_or_named(self) -> bool:
        return not self.expected.isdisjoint(self.full + self.lines)


@dataclass(frozen=True)
class LabelledSet:
    program: Path
    folder: Path

    def cases(self) -> list[dict[str, Any]]:
        lines = (
            (self.folder / "cases.jsonl").read_text(encoding="utf-8-sig").split("\n")
        )
        return [json.loads(line) for line in lines if line.strip()]

    def has_near_misses(self) -> bool:
        return any("reject" in case for case in self.cases())

    def run(self, *args: str | Path) -> Any:
        """The JSON that a command prints. Exit 1 only means that a case was missed."""
        done = subprocess.run(
            [self.program, *args, "--json"],
            cwd=self.folder,
            capture_output=True,
            check=False,
        )
        if done.returncode not in (0, 1):
            sys.exit(done.stderr.decode(errors="replace"))
        return json.loads(done.stdout)

    def evaluate(self, rules: Path) -> list[Outcome]:
        results = self.run("eval", "cases.jsonl", "--rules", rules)["results"]
        return [
            Outcome(
                "tasks" if "task" in case else "calls",
                frozenset(case.get("expect", [])),
                frozenset(case.get("reject", [])),
                result["ranked"],
                result["full"],
                result["index"],
            )
            for case, result in zip(self.cases(), results, strict=True)
        ]

    def samples(
        self, size: int, count: int
    ) -> Iterator[tuple[set[str], list[Outcome]]]:
        """All cases against a few of the rules, a third of them drawn from those that cases expect."""
        listed = self.run("check", "--rules", "rules")["rules"]
        files = {rule["name"]: self.folder / rule["source"] for rule in listed}
        expected = sorted(
            {name for case in self.cases() for name in case["expect"]} & set(files)
        )
        chance = random.Random(f"{SEED} {self.folder.name} {size}")
        for _ in range(count if size < len(files) else 0):
            names = set(chance.sample(expected, min(size // 3, len(expected))))
            names.update(chance.sample(sorted(set(files) - names), size - len(names)))
            with tempfile.TemporaryDirectory() as scratch:
                for name in names:
                    copy = Path(scratch, files[name].relative_to(self.folder / "rules"))
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(files[name], copy)
                yield names, self.evaluate(Path(scratch))


def share(truths: Sequence[bool]) -> str:
    return f"{mean(truths):.2f} ({sum(truths)}/{len(truths)})" if truths else "-"


def figures(outcomes: Sequence[Outcome]) -> list[str]:
    """hit@3, how the hits arrive, and the negatives that get no rule in full."""
    return [
        share([outcome.is_hit for outcome in outcomes if outcome.expected]),
        share([outcome.is_sent for outcome in outcomes if outcome.is_hit]),
        share([outcome.is_sent_or_named for outcome in outcomes if outcome.is_hit]),
        share([not outcome.full for outcome in outcomes if not outcome.expected]),
    ]


def neighbour_figures(outcomes: Sequence[Outcome]) -> list[str]:
    wanting = [outcome for outcome in outcomes if outcome.expected]
    near_misses = [outcome for outcome in outcomes if outcome.rejected]
    return [
        share([outcome.is_sent for outcome in wanting]),
        share([name in case.expected for case in wanting for name in case.full]),
        share([case.rejected.isdisjoint(case.full) for case in near_misses]),
        share([outcome.is_sent_or_named for outcome in wanting]),
    ]


def print_row(title: str, cells: Sequence[str]) -> None:
    print(f"{title:18}" + "".join(f"{cell:>20}" for cell in cells), flush=True)


def measure_whole(sets: Sequence[LabelledSet]) -> None:
    print_row("all rules", COLUMNS)
    everything: list[Outcome] = []
    hit_rates = []
    for labelled in sets:
        outcomes = labelled.evaluate(labelled.folder / "rules")
        everything += outcomes
        for kind in sorted({outcome.kind for outcome in outcomes}):
            group = [outcome for outcome in outcomes if outcome.kind == kind]
            print_row(f"{labelled.folder.name} {kind}", figures(group))
            if hits := [outcome.is_hit for outcome in group if outcome.expected]:
                hit_rates.append(mean(hits))
    overall = f"mean {mean(hit_rates):.3f}" if hit_rates else "-"
    print_row("together", [overall, *figures(everything)[1:]])
    print()


def measure_neighbours(sets: Sequence[LabelledSet]) -> None:
    print_row("neighbours", ["arrives", "precision", "kept out", "in full or a line"])
    everything: list[Outcome] = []
    for labelled in sets:
        outcomes = labelled.evaluate(labelled.folder / "rules")
        everything += outcomes
        print_row(labelled.folder.name, neighbour_figures(outcomes))
    print_row("together", neighbour_figures(everything))
    print()


def measure_samples(sets: Sequence[LabelledSet], count: int) -> None:
    print_row("samples", [*COLUMNS, "absent, silent"])
    for size in SAMPLE_SIZES:
        for labelled in sets:
            answerable: list[Outcome] = []
            absent: list[Outcome] = []
            for names, outcomes in labelled.samples(size, count):
                for outcome in outcomes:
                    is_absent = outcome.expected and outcome.expected.isdisjoint(names)
                    (absent if is_absent else answerable).append(outcome)
            silent = share([not outcome.full for outcome in absent])
            print_row(
                f"{labelled.folder.name}, {size} rules", [*figures(answerable), silent]
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument(
        "--briefgate", default="briefgate", help="the program to measure"
    )
    parser.add_argument(
        "--samples", type=int, default=20, help="for each set and size; may be 0"
    )
    args = parser.parse_args()

    program = shutil.which(args.briefgate)
    if program is None:
        parser.error(f"cannot run `{args.briefgate}`; give its path with --briefgate")
    folders = sorted(
        path.parent for path in args.folder.resolve().glob("*/cases.jsonl")
    )
    if not folders:
        parser.error(f"there is no SET/cases.jsonl in {args.folder}")
    sets = [LabelledSet(Path(program).resolve(), folder) for folder in folders]
    neighbours = [labelled for labelled in sets if labelled.has_near_misses()]
    others = [labelled for labelled in sets if labelled not in neighbours]
    if others:
        measure_whole(others)
    if neighbours:
        measure_neighbours(neighbours)
    if others and args.samples > 0:
        measure_samples(others, args.samples)


if __name__ == "__main__":
    main()
