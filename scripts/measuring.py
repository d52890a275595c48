"""What the measurements share: running briefgate as a client does, and reading what it sends.

Nothing here knows how rules are chosen, and the only wording that it relies on is the start of a
rule, `## Rule: NAME (SOURCE)`, and of a rule's line, `- NAME`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Client = Literal["claude", "codex"]
CLIENTS: tuple[Client, ...] = ("claude", "codex")
TIMEOUT_SECONDS = 60

RULE_HEADING = re.compile(r"## Rule: (.+?) \(.*\)")
RULE_LINE = re.compile(r"- (.+?)(?::| \(|#)")
IMPORT = re.compile(r"(?:^|\s)@(\S+)")


@dataclass(frozen=True)
class Prompt:
    text: str

    def __str__(self) -> str:
        return f"prompt {shorten(self.text)}"


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.tool} {shorten(json.dumps(self.arguments, ensure_ascii=False))}"


Step = Prompt | Call


@dataclass(frozen=True)
class Piece:
    """A part of what the model was told. Overhead is all that belongs to no one rule."""

    kind: Literal["rule", "line", "overhead"]
    name: str
    text: str
    step: Step

    @property
    def size(self) -> int:
        return len(self.text.encode())

    def __str__(self) -> str:
        return f"{self.kind} {self.name}, {self.size} bytes, with {self.step}"


def size_of(pieces: Iterable[Piece]) -> int:
    return sum(piece.size for piece in pieces)


def shorten(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 240 else f"{line[:240]}..."


def read_cases(path: Path) -> list[Any]:
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    return [json.loads(line) for line in lines if line.strip()]


@dataclass(frozen=True)
class Place:
    """A folder to work in. With a HOME of its own, the user's rule files and settings play no part."""

    root: Path
    home: Path
    state: Path

    def run(
        self, *words: str | Path, stdin: str = "", exits: Sequence[int] = (0,)
    ) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            words,
            input=stdin,
            cwd=self.root,
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        if done.returncode not in exits:
            command = " ".join(map(str, words))
            sys.exit(f"`{command}` failed: {done.stderr or done.stdout}")
        return done

    @property
    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(self.home),
            "BRIEFGATE_HOME": str(self.state),
        }


class Project:
    """A folder with rules, and a home in which briefgate has seen no conversation."""

    def __init__(self, program: Path, root: Path, home: Path) -> None:
        self.program = program
        self.root = root
        self.place = Place(root, home, state=home / "state")
        self.rules: dict[str, dict[str, Any]] = {
            rule["name"]: rule for rule in self.check()["rules"]
        }
        if not self.rules:
            sys.exit(f"briefgate finds no rules in {root}")

    def check(self) -> Any:
        """Exit 1 only means that some rule has a problem; the others still load."""
        return json.loads(self.run("check", "--json", exits=(0, 1)))

    def run(self, *args: str, stdin: str = "", exits: Sequence[int] = (0,)) -> str:
        return self.place.run(self.program, *args, stdin=stdin, exits=exits).stdout

    def require_unscoped_rules(self) -> None:
        for name, rule in self.rules.items():
            if any(rule.get(key) for key in ("always", "paths", "tools")):
                sys.exit(f"`{name}` has a scope or is always sent; take that out of it")

    def split(self, text: str, step: Step) -> list[Piece]:
        """The pieces of a briefing, whose sizes add up to its own."""
        before, *blocks = re.split(r"^(?=## Rule: )", text, flags=re.MULTILINE)
        pieces = []
        rest = before.splitlines(keepends=True)
        for block in blocks:
            lines = block.splitlines(keepends=True)
            heading = RULE_HEADING.match(block)
            name = heading[1] if heading else ""
            if name not in self.rules:
                name = name.partition("#")[0]
            if name not in self.rules:
                sys.exit(f"cannot tell which rule this is: {lines[0]}")
            end = self.end_of_rule(name, lines)
            pieces.append(Piece("rule", name, "".join(lines[:end]), step))
            rest += lines[end:]
        overhead = ""
        for line in rest:
            if named := self.named_by(line):
                pieces.append(Piece("line", named, line, step))
            else:
                overhead += line
        return [*pieces, Piece("overhead", "", overhead, step)] if overhead else pieces

    def named_by(self, line: str) -> str | None:
        found = RULE_LINE.match(line)
        return found[1] if found and found[1] in self.rules else None

    def end_of_rule(self, name: str, lines: Sequence[str]) -> int:
        """No mark ends a rule, so it ends with the last line that is in its file."""
        source = self.root / self.rules[name]["source"].partition("#")[0]
        own = {line.strip() for line in lines_with_imports(source, set())} - {"", "---"}
        end = 1
        for number, line in enumerate(lines, start=1):
            if line.strip() in own:
                end = number
            elif self.named_by(line):
                break
        return end


def lines_with_imports(path: Path, visited: set[Path]) -> Iterator[str]:
    if not os.path.isfile(path) or path.resolve() in visited:
        return
    visited.add(path.resolve())
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    yield from text.splitlines()
    for target in IMPORT.findall(text):
        yield from lines_with_imports(path.parent / target, visited)


@contextmanager
def existing_project(program: Path, root: Path) -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as home:
        yield Project(program, root.resolve(), Path(home))


@contextmanager
def scratch_project(program: Path, rules: Path) -> Iterator[Project]:
    """An empty project with a copy of these rules, so that their paths are as long as a team's."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "project")
        shutil.copytree(rules, root / ".briefgate" / "rules")
        (root / "briefgate.toml").touch()
        with existing_project(program, root) as project:
            yield project


class Conversation:
    """One conversation of a client that runs the hook. Calls are announced, and never run."""

    def __init__(self, project: Project, client: Client) -> None:
        self.project = project
        self.client = client
        self.id = str(uuid.uuid4())
        self.introduction = self.send("SessionStart", source="startup")

    def play(self, steps: Iterable[Step]) -> list[Piece]:
        return [
            piece
            for step in steps
            for piece in self.project.split(self.announce(step), step)
        ]

    def announce(self, step: Step) -> str:
        if isinstance(step, Prompt):
            return self.send("UserPromptSubmit", prompt=step.text)
        return self.send(
            "PreToolUse",
            tool_name=step.tool,
            tool_input=step.arguments,
            tool_use_id=str(uuid.uuid4()),
        )

    def send(self, event_name: str, **fields: object) -> str:
        """What the model is told in answer to an event."""
        event = {
            "session_id": self.id,
            "cwd": str(self.project.root),
            "hook_event_name": event_name,
            **fields,
        }
        printed = self.project.run("hook", self.client, stdin=json.dumps(event))
        answer = json.loads(printed.strip() or "{}")
        if "systemMessage" in answer:
            print(f"the user is told: {answer['systemMessage']}", file=sys.stderr)
        output = answer.get("hookSpecificOutput", {})
        keys = ("additionalContext", "permissionDecisionReason")
        return "\n".join(output[key] for key in keys if key in output)


def find_program(name: str) -> Path:
    program = shutil.which(name)
    if program is None:
        raise argparse.ArgumentTypeError(f"cannot run `{name}`; give its path")
    return Path(program).resolve()


def folder(name: str) -> Path:
    if not Path(name).is_dir():
        raise argparse.ArgumentTypeError(f"`{name}` is not a folder")
    return Path(name).resolve()


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--briefgate",
        default="briefgate",
        type=find_program,
        help="the program to measure",
    )
    parser.add_argument(
        "--verbose",
        action="store_true",
        help="print each unwanted or missing rule, with its call",
    )
    return parser


def share(count: int, total: int) -> str:
    return f"{count / total:.2f} ({count}/{total})" if total else "-"


def print_row(title: str, *cells: object) -> None:
    print(f"{title:44}" + "".join(f"{cell!s:>16}" for cell in cells), flush=True)


def print_goal(title: str, figure: object, goal: str, is_met: bool) -> None:
    print_row(title, figure, goal, "met" if is_met else "MISSED")
