//! `briefgate hook`, from its start to its exit, as a client runs it for each call of a built-in tool.
//!
//! `BENCH_BASELINE` may name another build, which then takes turns with this one.

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::route::briefgate;
use crate::synthetic::Team;
use crate::table::Unit::{Milliseconds, Times};
use crate::table::{Figure, heading, row};

const RUNS: usize = 200;
pub(crate) const EVERYDAY: &[&str] = &[
    "git status",
    "git diff --stat HEAD~1 | tail -20",
    "cargo test --workspace 2>&1 | tail -40",
    "cd web && npm run lint -- --fix",
    "ls -la src/",
    "grep -rn 'fn main' src --include='*.rs' | head",
    "git add -A && git commit -m \"Handle an empty list\"",
    "for f in docs/*.md; do wc -l \"$f\"; done",
    "cat > notes.txt <<'EOF'\nFirst line\nSecond line\nEOF",
    "sed -n 1,80p src/main.rs",
];

/// One build, and how long it took for each kind of run.
struct Build {
    name: &'static str,
    program: OsString,
    first: Vec<Duration>,
    everyday: Vec<Duration>,
    uncached: Vec<Duration>,
    start: Vec<Duration>,
}

pub(crate) fn measure() -> anyhow::Result<()> {
    let columns = ["a first call", "an everyday line", "after a rule's change", "--version"];
    heading("the hook, start to exit", &columns);
    [100, 1_000].into_iter().try_for_each(|count| time_with(&Team::new(count)?))?;
    time_long_lines(&Team::new(100)?)
}

fn time_long_lines(team: &Team) -> anyhow::Result<()> {
    heading("the hook on a long line, with 100 rules", &["10 KB", "100 KB", "1 MB"]);
    let build = Build::new("this build", briefgate(team).get_program().to_owned());
    let shapes = [
        ("many commands", "", "(cd packages/pN && npm install | tee N.log)\n", ""),
        ("many paths", "wc -l", " src/module-N/file.rs", ""),
        ("a here-document", "cat > a.txt <<'END'\n", "Line N of the file's text\n", "END"),
    ];
    for (name, start, part, end) in shapes {
        let mut figures = Vec::new();
        for bytes in [10_000, 100_000, 1_000_000] {
            let parts =
                (0..bytes / (part.len() + 4)).map(|n| part.replace('N', &format!("{n:05}")));
            let line = format!("{start}{}{end}", String::from_iter(parts));
            let time = |session| {
                let (time, answer) = build.hook(team, session, &line)?;
                ensure!(!answer.contains("did not run"), "refused: {answer}");
                Ok(time)
            };
            figures.push(((0..7).map(time).collect::<anyhow::Result<Figure>>()?, Milliseconds));
        }
        row(name, &figures);
    }
    Ok(())
}

fn time_with(team: &Team) -> anyhow::Result<()> {
    let ours = Build::new("this build", briefgate(team).get_program().to_owned());
    let baseline = std::env::var_os("BENCH_BASELINE").map(|path| Build::new("the baseline", path));
    let mut builds = Vec::from_iter([ours].into_iter().chain(baseline));
    for session in 0..RUNS {
        builds.iter_mut().try_for_each(|build| build.take_turn(team, session))?;
    }
    for Build { name, first, everyday, uncached, start, .. } in &builds {
        let figures =
            [first, everyday, uncached, start].map(|times| Figure::from_iter(times.clone()));
        row(
            format!("{} rules, {name}", team.rules.len()),
            &figures.map(|figure| (figure, Milliseconds)),
        );
    }
    if let [ours, baseline] = &builds[..] {
        let ratio = |ours: &[Duration], theirs: &[Duration]| {
            (
                ours.iter()
                    .zip(theirs)
                    .map(|(ours, theirs)| ours.div_duration_f64(*theirs))
                    .collect(),
                Times,
            )
        };
        let ratios =
            [ratio(&ours.first, &baseline.first), ratio(&ours.everyday, &baseline.everyday)];
        row("this build over the baseline", &ratios);
    }
    Ok(())
}

impl Build {
    fn new(name: &'static str, program: OsString) -> Self {
        let (first, everyday, uncached, start) = Default::default();
        Self { name, program, first, everyday, uncached, start }
    }

    fn take_turn(&mut self, team: &Team, session: usize) -> anyhow::Result<()> {
        let call = &team.calls[session % team.calls.len()];
        // The rule's subject stands for a program and its subcommands.
        let (search, everyday) = (&call.arguments[1].1, EVERYDAY[session % EVERYDAY.len()]);
        if session.is_multiple_of(20) {
            _ = std::fs::remove_dir_all(team.folder().join(self.name).join("cache"));
            self.uncached.push(self.hook(team, session + RUNS, search)?.0);
        }
        let (time, answer) = self.hook(team, session, search)?;
        ensure!(answer.contains(&format!("## Rule: {}", call.rule)), "not briefed: {answer}");
        self.first.push(time);
        let (time, answer) = self.hook(team, session, everyday)?;
        ensure!(!answer.contains("This project's team"), "briefed as new again: {answer}");
        self.everyday.push(time);
        self.start.push(self.run(team, &["--version"], "")?.0);
        Ok(())
    }

    fn hook(&self, team: &Team, session: usize, line: &str) -> anyhow::Result<(Duration, String)> {
        let event = shell_event(team, "PreToolUse", session, line);
        self.run(team, &["hook", "claude"], &event.to_string())
    }

    fn run(&self, team: &Team, args: &[&str], input: &str) -> anyhow::Result<(Duration, String)> {
        let mut command = Command::new(&self.program);
        command.args(args).current_dir(team.folder());
        time(command.env("BRIEFGATE_HOME", team.folder().join(self.name)), input)
    }
}

pub(crate) fn shell_event(team: &Team, name: &str, session: usize, line: &str) -> Value {
    json!({
        "hook_event_name": name,
        "session_id": session.to_string(),
        "cwd": team.folder(),
        "tool_name": "Bash",
        "tool_input": {"command": line},
    })
}

/// From a program's start to its exit, and what it printed.
pub(crate) fn time(command: &mut Command, input: &str) -> anyhow::Result<(Duration, String)> {
    command.env_remove("CLAUDE_PROJECT_DIR").stdin(Stdio::piped()).stdout(Stdio::piped());
    let began = Instant::now();
    let mut child = command.spawn()?;
    child.stdin.take().context("no pipe")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    let time = began.elapsed();
    ensure!(output.status.success(), "{} failed", command.get_program().display());
    Ok((time, String::from_utf8(output.stdout)?))
}
