//! `briefgate hook`, from its start to its exit, as a client runs it for each call of a built-in tool.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::json;

use crate::route::briefgate;
use crate::synthetic::{Call, Team};
use crate::table::Unit::Milliseconds;
use crate::table::{Figure, at_most, heading, row};

const RUNS: usize = 100;

pub(crate) fn measure() -> anyhow::Result<()> {
    heading("the hook, start to exit", &["a first call", "a later call", "after a rule's change"]);
    time_with("1 rule of 4 KB", &Team::with_kilobytes(1, 4)?)?;
    let slower = time_with("200 rules of 4 KB", &Team::with_kilobytes(200, 4)?)?;
    at_most("the slower of the first two", slower, 10e-3, Milliseconds);
    Ok(())
}

/// Prints a row, and returns the greater median of a first and a later call.
fn time_with(title: &str, team: &Team) -> anyhow::Result<f64> {
    let (mut uncached, mut first, mut later) = (Vec::new(), Vec::new(), Vec::new());
    for (session, call) in team.calls[..RUNS].iter().enumerate() {
        if session % 10 == 0 {
            _ = std::fs::remove_dir_all(team.folder().join(".home/cache"));
            uncached.push(run(team, session + RUNS, call)?.0);
        }
        let (time, answer) = run(team, session, call)?;
        ensure!(answer.contains(&format!("## Rule: {}", call.rule)), "not briefed: {answer}");
        first.push(time);
        let (time, answer) = run(team, session, call)?;
        ensure!(!answer.contains("This project's team"), "briefed as new again: {answer}");
        later.push(time);
    }
    let [first, later, uncached] = [first, later, uncached].map(Figure::from_iter);
    row(title, &[first, later, uncached].map(|own| (own, Milliseconds)));
    Ok(first.median.max(later.median))
}

fn run(team: &Team, session: usize, call: &Call) -> anyhow::Result<(Duration, String)> {
    let [(_, path), (_, words)] = &call.arguments;
    let event = json!({
        "hook_event_name": "PreToolUse",
        "session_id": session.to_string(),
        "cwd": team.folder(),
        "tool_name": "Bash",
        "tool_input": {"command": format!("grep '{words}' {path}")},
    });
    let mut command = briefgate(team);
    command.args(["hook", "claude"]).env_remove("CLAUDE_PROJECT_DIR");
    command.stdin(Stdio::piped()).stdout(Stdio::piped());

    let began = Instant::now();
    let mut hook = command.spawn()?;
    hook.stdin.take().context("no pipe")?.write_all(event.to_string().as_bytes())?;
    let output = hook.wait_with_output()?;
    let time = began.elapsed();
    ensure!(output.status.success(), "the hook failed");
    Ok((time, String::from_utf8(output.stdout)?))
}
