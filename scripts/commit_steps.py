"""Turns a commit into the prompt and the calls with which an agent might have made it."""

import re
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from measuring import Call, Client

TRAILER = re.compile(r"^[\w-]+-by: .*\n?", re.IGNORECASE | re.MULTILINE)
FILE_HEADER = re.compile(r"^(?:--- a|\+\+\+ b)/(.+?)\t?$", re.MULTILINE)
IDENTIFIER = re.compile(r"[A-Za-z_]\w{5,40}")
SCRIPT_SUFFIXES = (".ts", ".tsx", ".js", ".jsx")


@dataclass(frozen=True)
class Hunk:
    start: int
    lines: list[str]

    def side(self, sign: str) -> str:
        """The text before the change for `-`, and after it for `+`."""
        return "\n".join(line[1:] for line in self.lines if line[0] in (" ", sign))


@dataclass(frozen=True)
class Change:
    path: PurePosixPath
    is_new: bool
    is_deleted: bool
    hunks: list[Hunk]


@dataclass(frozen=True)
class Commit:
    hash: str
    message: str
    changes: list[Change]


def git(repository: Path, *args: str) -> str:
    return subprocess.run(
        ["git", "-C", repository, "-c", "core.quotePath=false", *args],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=True,
    ).stdout


def read_commit(repository: Path, revision: str) -> Commit:
    """Files with no hunks, such as binary ones, are left out."""
    shown = git(
        repository,
        *("show", "--format=%H%x00%B%x00", "--first-parent", "--unified=3"),
        *("--no-renames", "--no-color", "--no-ext-diff", "--no-textconv"),
        *("--src-prefix=a/", "--dst-prefix=b/", revision, "--"),
    )
    commit_hash, message, patch = shown.split("\0", 2)
    changes = []
    for diff in patch.split("\ndiff --git ")[1:]:
        header, *hunks = diff.split("\n@@ -")
        if path := FILE_HEADER.search(header):
            changes.append(
                Change(
                    PurePosixPath(path[1]),
                    "\nnew file" in header,
                    "\ndeleted file" in header,
                    [read_hunk(hunk) for hunk in hunks],
                )
            )
    return Commit(commit_hash, TRAILER.sub("", message).strip(), changes)


def read_hunk(text: str) -> Hunk:
    header, *lines = text.split("\n")
    start = int(re.split(r"[ ,]", header)[0])
    return Hunk(start, [line for line in lines if line.startswith((" ", "+", "-"))])


class ClaudeCode:
    """Claude Code has a tool for each step, and gives absolute paths."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def shell(self, command: str, description: str) -> Call:
        return Call("Bash", {"command": command, "description": description})

    def list_files(self, folder: PurePosixPath, suffix: str) -> Call:
        return Call("Glob", {"pattern": str(folder / "**" / f"*{suffix}")})

    def search(self, word: str, folder: PurePosixPath) -> Call:
        return Call("Grep", {"pattern": word, "path": str(self.root / folder)})

    def read(self, change: Change) -> Call:
        return Call("Read", {"file_path": str(self.root / change.path)})

    def edit(self, change: Change, hunk: Hunk) -> Call:
        if change.is_deleted:
            return self.shell(f"rm {shlex.quote(str(change.path))}", "Remove the file")
        file = {"file_path": str(self.root / change.path)}
        if change.is_new:
            return Call("Write", {**file, "content": hunk.side("+")})
        return Call(
            "Edit", {**file, "old_string": hunk.side("-"), "new_string": hunk.side("+")}
        )

    def commit(self, message: str) -> Call:
        command = f"git commit -m \"$(cat <<'EOF'\n{message}\nEOF\n)\""
        return self.shell(command, "Commit the changes")


class Codex:
    """Codex reads and searches through the shell, and edits with patches."""

    def shell(self, command: str, description: str = "") -> Call:
        return Call("Bash", {"command": command})

    def list_files(self, folder: PurePosixPath, suffix: str) -> Call:
        return self.shell(
            shlex.join(["rg", "--files", str(folder), "-g", f"*{suffix}"])
        )

    def search(self, word: str, folder: PurePosixPath) -> Call:
        return self.shell(shlex.join(["rg", "-n", word, str(folder)]))

    def read(self, change: Change) -> Call:
        first = max(1, change.hunks[0].start - 40)
        return self.shell(
            f"sed -n '{first},{first + 220}p' {shlex.quote(str(change.path))}"
        )

    def edit(self, change: Change, hunk: Hunk) -> Call:
        if change.is_deleted:
            lines = [f"*** Delete File: {change.path}"]
        elif change.is_new:
            lines = [f"*** Add File: {change.path}", *hunk.lines]
        else:
            lines = [f"*** Update File: {change.path}", "@@", *hunk.lines]
        patch = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
        return Call("apply_patch", {"command": patch})

    def commit(self, message: str) -> Call:
        return self.shell(shlex.join(["git", "commit", "-m", message]))


def calls_for(
    commit: Commit, client: Client, root: Path, hunks_per_file: int | None = None
) -> Iterator[Call]:
    agent = ClaudeCode(root) if client == "claude" else Codex()
    existing = [change for change in commit.changes if not change.is_new]
    for change in existing[:1]:
        yield agent.list_files(change.path.parent, change.path.suffix)
    for change in existing[:2]:
        if words := IDENTIFIER.findall(change.hunks[0].side("-")):
            yield agent.search(max(words, key=len), change.path.parent)
    for change in existing:
        yield agent.read(change)
    for change in commit.changes:
        for hunk in change.hunks[:hunks_per_file]:
            yield agent.edit(change, hunk)
    paths = [change.path for change in commit.changes]
    if command := test_command(paths):
        yield agent.shell(command, "Run the tests")
    yield agent.shell("git status --short && git diff --stat", "Review the changes")
    yield agent.shell(shlex.join(["git", "add", *map(str, paths)]), "Stage the changes")
    yield agent.commit(commit.message)


def test_command(paths: Sequence[PurePosixPath]) -> str | None:
    """How the language of most of these files runs their tests."""
    known = (".rs", ".go", ".py", *SCRIPT_SUFFIXES)
    suffixes = Counter(path.suffix for path in paths if path.suffix in known)
    if not suffixes:
        return None
    [(suffix, _)] = suffixes.most_common(1)
    sources = [path for path in paths if path.suffix == suffix]
    tests = [str(path) for path in sources if "test" in path.name]
    first = sources[0]
    if suffix == ".rs":
        package = ["-p", first.parts[1]] if first.parts[0] == "crates" else []
        return shlex.join(["cargo", "test", *package])
    if suffix == ".go":
        return shlex.join(["go", "test", f"./{first.parent / '...'}"])
    return shlex.join(
        ["pytest", "-q", *tests] if suffix == ".py" else ["pnpm", "test", *tests]
    )
