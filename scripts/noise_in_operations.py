#!/usr/bin/env python3
"""Measures how much of what the gateway sends during an operations task is not about that task.

RUNBOOKS is a folder of rules. TOOLS has a SERVER.json for each server that the tasks call, with the
list of tools that the real one gives. A stand-in returns the scripted results, so no call is run.

The tasks are model-written and model-labelled. Each names runbooks by their file's stem: any one
in `expect` is the task's runbook, and those in `also_fit` are no noise. Every other byte of a
briefing is. The server's `instructions` are printed apart, and not counted.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from statistics import median
from threading import Timer
from typing import Any

import stand_in_server
from measuring import (
    TIMEOUT_SECONDS,
    Call,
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

TASKS = Path(__file__).resolve().parent.parent / "benches/relevance/operations.jsonl"


@dataclass(frozen=True)
class Outcome:
    task: dict[str, Any]
    instructions: int
    pieces: list[Piece]

    @property
    def noise(self) -> list[Piece]:
        fitting = self.task["expect"] + self.task["also_fit"]
        return [piece for piece in self.pieces if stem(piece.name) not in fitting]

    @property
    def arrivals(self) -> set[str]:
        """The ways in which the task's runbook came: as a rule, as a line, or neither."""
        return {p.kind for p in self.pieces if stem(p.name) in self.task["expect"]}


def stem(name: str) -> str:
    return PurePosixPath(name).name


class Gateway:
    """A client of `briefgate serve`. Its connection is one conversation."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.requests, self.answers = process.stdin, process.stdout
        self.last_id = 0
        greeting = self.request(
            "initialize",
            protocolVersion=stand_in_server.REVISION,
            capabilities={},
            clientInfo={"name": "measurement", "version": "1"},
        )
        self.instructions: str = greeting.get("instructions", "")
        self.send(method="notifications/initialized")
        self.request("tools/list")

    def send(self, **message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.requests, flush=True)

    def request(self, method: str, **params: object) -> Any:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        for line in self.answers:
            message = json.loads(line)
            if "method" not in message and message["id"] == self.last_id:
                if "error" in message or message["result"].get("isError"):
                    sys.exit(f"`{method}` failed: {line}")
                return message["result"]
        sys.exit(f"the gateway did not answer `{method}`")

    def call(self, tool: str, arguments: dict[str, Any]) -> str:
        name = tool.replace("/", "__")
        result = self.request("tools/call", name=name, arguments=arguments)
        return "".join(block["text"] for block in result["content"])


def configure_servers(project: Project, tools: Path, task: dict[str, Any]) -> None:
    config = ""
    for listing in sorted(tools.glob("*.json")):
        server = listing.stem
        texts = [
            c["result"] for c in task["calls"] if c["tool"].startswith(f"{server}/")
        ]
        results = project.root / f"{server}-results.json"
        results.write_text(json.dumps(texts), encoding="utf-8")
        arguments = [stand_in_server.__file__, str(listing), str(results)]
        config += (
            f"[servers.{server}]\n"
            f"command = {json.dumps(sys.executable)}\n"
            f"args = {json.dumps(arguments)}\n"
        )
    (project.root / "briefgate.toml").write_text(config, encoding="utf-8")


@contextmanager
def serve(project: Project) -> Iterator[Gateway]:
    """The gateway's log is shown only if the conversation fails."""
    log = project.root / "serve.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            [project.program, "serve"],
            cwd=project.root,
            env=project.place.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
        ) as process,
    ):
        deadline = Timer(TIMEOUT_SECONDS, process.kill)
        deadline.start()
        try:
            yield Gateway(process)
        except (SystemExit, BrokenPipeError):
            sys.stderr.write(log.read_text(encoding="utf-8", errors="replace"))
            raise
        finally:
            deadline.cancel()


def play(project: Project, tools: Path, task: dict[str, Any], begins: bool) -> Outcome:
    configure_servers(project, tools, task)
    pieces = []
    with serve(project) as gateway:
        if begins:
            briefing = gateway.call("begin_session", {"task": task["task"]})
            pieces += project.split(briefing, Prompt(task["task"]))
        for scripted in task["calls"]:
            call = Call(scripted["tool"], scripted["arguments"])
            text = gateway.call(call.tool, call.arguments)
            before, result, after = text.rpartition(scripted["result"])
            if not result:
                sys.exit(f"the server's result did not come back from {call}")
            pieces += project.split(before + after, call)
    return Outcome(task, len(gateway.instructions.encode()), pieces)


def print_conversations(outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        task, noise = outcome.task, outcome.noise
        overhead = size_of(piece for piece in noise if piece.kind == "overhead")
        print(
            f"  {task['name']}: {size_of(noise)} of {size_of(outcome.pieces)} bytes "
            f"do not fit, {overhead} of them overhead"
        )
        if task["expect"] and not outcome.arrivals:
            print(f"    missing {' or '.join(task['expect'])}, for: {task['task']}")
        for piece in noise:
            if piece.kind != "overhead":
                print(f"    unwanted {piece}")


def print_figures(outcomes: Sequence[Outcome]) -> None:
    sizes = [size_of(outcome.noise) for outcome in outcomes]
    middle, most = median(sizes), max(sizes)
    print_goal(
        "  median bytes that do not fit", f"{middle:.0f}", "under 3000", middle < 3000
    )
    print_goal("  most bytes that do not fit", most, "at most 9000", most <= 9000)
    arrivals = [outcome.arrivals for outcome in outcomes if outcome.task["expect"]]
    arrived = sum(map(bool, arrivals))
    print_goal(
        "  the runbook is sent or has a line",
        share(arrived, len(arrivals)),
        "at least 0.85",
        arrived * 100 >= len(arrivals) * 85,
    )
    sent = sum("rule" in kinds for kinds in arrivals)
    print_row("  the runbook is sent", share(sent, len(arrivals)))
    total = sum(size_of(outcome.pieces) for outcome in outcomes)
    print_row("  bytes that fit", f"{1 - sum(sizes) / total:.2f}" if total else "-")
    print_row("  instructions, not counted", outcomes[0].instructions)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("runbooks", metavar="RUNBOOKS", type=folder)
    parser.add_argument("tools", metavar="TOOLS", type=folder)
    parser.add_argument(
        "--tasks", type=Path, default=TASKS, help="one JSON task a line"
    )
    args = parser.parse_args()
    tasks = read_cases(args.tasks)

    with scratch_project(args.briefgate, args.runbooks) as project:
        project.require_unscoped_rules()
        labelled = {
            name for task in tasks for name in task["expect"] + task["also_fit"]
        }
        if absent := labelled - set(map(stem, project.rules)):
            parser.error(f"{args.runbooks} lacks {', '.join(sorted(absent))}")
        for title, begins in (("with", True), ("without", False)):
            outcomes = [play(project, args.tools, task, begins) for task in tasks]
            print(
                f"{title} begin_session: {len(tasks)} tasks, {len(project.rules)} runbooks"
            )
            if args.verbose:
                print_conversations(outcomes)
            print_figures(outcomes)


if __name__ == "__main__":
    main()
