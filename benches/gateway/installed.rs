//! What `init` installs, as a user waits for it: a hook before and after every call, and for a
//! server's tool the gateway too. The things that are compared take turns.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::hook::{EVERYDAY, shell_event, time};
use crate::route::{OURS_ON_PIPES, briefgate, peers};
use crate::synthetic::Team;
use crate::table::Unit::{Milliseconds, Times};
use crate::table::{Figure, at_most, heading, row};

const RUNS: usize = 200;
/// The peer takes so long that it has only every so many turns.
const PEERS_SHARE: usize = 4;
const CONFIG: &str = "[rules]\npaths = ['.briefgate/rules', '**/AGENTS.md']\npacks = ['git', 'secrets', 'filesystem']";

/// Does one thing once, given the turn's number, and says how long that took.
type Contestant<'a> = (&'a str, &'a dyn Fn(usize) -> anyhow::Result<Duration>);

pub(crate) fn measure() -> anyhow::Result<()> {
    let usual = project(100, 100)?;
    everyday_lines(&usual)?;
    long_conversations(&usual)?;
    eight_at_once(&usual)?;
    linked(&project(1_000, 0)?)
}

fn everyday_lines(usual: &Team) -> anyhow::Result<()> {
    heading("the hook on an everyday line, with the packs", &["start to exit"]);
    let (many_rules, many_files) = (project(1_000, 100)?, project(100, 100_000)?);
    let event =
        |team, name, turn: usize| shell_event(team, name, 0, EVERYDAY[turn % EVERYDAY.len()]);
    let before = |team, turn| Ok(hook(team, "claude", &event(team, "PreToolUse", turn))?.0);
    let [ours, after, start, with_rules, with_files] = take_turns([
        ("before a call, with 100 rules", &|turn| before(usual, turn)),
        ("after it", &|turn| Ok(hook(usual, "claude", &event(usual, "PostToolUse", turn))?.0)),
        ("briefgate --version", &|_| Ok(time(briefgate(usual).arg("--version"), "")?.0)),
        ("before, with 1,000 rules", &|turn| before(&many_rules, turn)),
        ("before, among 100,000 files", &|turn| before(&many_files, turn)),
    ])?;
    let prompt = json!({"hook_event_name": "UserPromptSubmit", "prompt": "Fix the failing test"});
    for (title, team) in [("a prompt", usual), ("a prompt, among 100,000 files", &many_files)] {
        let times = (0..11).map(|_| Ok(hook(team, "claude", &prompt)?.0));
        row(title, &[(times.collect::<anyhow::Result<_>>()?, Milliseconds)]);
    }
    if let Some(peers) = peers() {
        let (mut theirs, mut beside) = (Vec::new(), Vec::new());
        for turn in 0..RUNS / PEERS_SHARE {
            let mut peer = Command::new(peers.join("node_modules/.bin/cc-safety-net"));
            peer.args(["hook", "--coding-cli"])
                .current_dir(usual.folder())
                .env("HOME", usual.folder());
            theirs.push(time(&mut peer, &event(usual, "PreToolUse", turn).to_string())?.0);
            beside.push(before(usual, turn)?);
        }
        let [theirs, beside] = [theirs, beside].map(Figure::from_iter);
        row("cc-safety-net", &[(theirs, Milliseconds)]);
        at_most("over cc-safety-net", beside.median / theirs.median, 0.1, Times);
    }
    at_most("the slower run over --version", ours.max(after) / start, 3.0, Times);
    at_most("100,000 files over 100", with_files / ours, 2.0, Times);
    at_most("1,000 rules over 100", with_rules / ours, 4.0, Times);
    Ok(())
}

fn long_conversations(team: &Team) -> anyhow::Result<()> {
    heading("the 10th call, and the 1,000th with 50 MB", &["start to exit"]);
    let result = json!({"type": "user", "content": [{"text": "x".repeat(50_000)}]});
    let line = format!("{result}\n{}\n", json!({"type": "gemini", "id": "response"}));
    for (client, name) in
        [("claude", "PreToolUse"), ("codex", "PreToolUse"), ("gemini", "AfterTool")]
    {
        let call = |length: usize, turn: usize| {
            let mut event = shell_event(team, name, length, EVERYDAY[turn % EVERYDAY.len()]);
            event["transcript_path"] = json!(team.folder().join(format!("{length}.jsonl")));
            Ok(hook(team, client, &event)?.0)
        };
        for length in [10, 1_000] {
            fs::write(team.folder().join(format!("{length}.jsonl")), line.repeat(length))?;
            (0..length).try_for_each(|turn| call(length, turn).map(drop))?;
        }
        let [early, late] = take_turns([
            (&format!("{client}, early"), &|turn| call(10, turn)),
            (&format!("{client}, late"), &|turn| call(1_000, turn)),
        ])?;
        at_most("late over early", late / early, 1.2, Times);
    }
    Ok(())
}

/// Each round is a new conversation, whose `always` rule must come exactly once.
fn eight_at_once(team: &Team) -> anyhow::Result<()> {
    heading("eight hooks at once on one database", &["start to exit"]);
    let mut times = Vec::new();
    for session in 10_000..10_000 + RUNS {
        let run = || hook(team, "claude", &shell_event(team, "PreToolUse", session, EVERYDAY[0]));
        let answers =
            std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(run)).map(|it| it.join()));
        let mut briefed = 0;
        for answer in answers {
            let (time, text) = answer.ok().context("a thread panicked")??;
            briefed += usize::from(text.contains("## Rule: rule-00000"));
            times.push(time);
        }
        ensure!(briefed == 1, "a rule was sent {briefed} times");
    }
    let slowest = times.iter().max().map_or(f64::NAN, Duration::as_secs_f64);
    row("each", &[(Figure::from_iter(times), Milliseconds)]);
    at_most("the slowest, beside the database's timeout", slowest, 0.5, Milliseconds);
    Ok(())
}

fn linked(team: &Team) -> anyhow::Result<()> {
    heading("a server's tool, with 1,000 rules", &["until its result"]);
    let client = std::cell::RefCell::new(OURS_ON_PIPES.start(team)?);
    let by_hook = |id: String| {
        let event =
            json!({"tool_name": "mcp__briefgate__read_file", "tool_use_id": id, "session_id": "s"});
        Ok(hook(team, "claude", &event)?.0)
    };
    let by_gateway = |turn: usize, meta: Value| {
        let mut client = client.borrow_mut();
        let mut params: Value =
            client.params(&team.calls[turn % team.calls.len()], None).parse()?;
        params["_meta"] = meta;
        let began = Instant::now();
        let response = client.request("tools/call", &params.to_string())?;
        ensure!(response.contains(crate::server::DONE), "the reply is wrong: {response}");
        Ok(began.elapsed())
    };
    let [hook, gateway, both] = take_turns([
        ("the hook alone", &|turn| by_hook(format!("alone-{turn}"))),
        ("the gateway alone", &|turn| by_gateway(turn, json!({}))),
        ("the two, linked", &|turn| {
            let id = format!("linked-{turn}");
            Ok(by_hook(id.clone())? + by_gateway(turn, json!({"claudecode/toolUseId": id}))?)
        }),
    ])?;
    at_most("linked over their sum", both / (hook + gateway), 1.3, Times);
    Ok(())
}

/// Prints a row for each, and gives their medians.
fn take_turns<const N: usize>(contestants: [Contestant<'_>; N]) -> anyhow::Result<[f64; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for turn in 0..RUNS {
        for ((_, run), times) in contestants.iter().zip(&mut times) {
            times.push(run(turn)?);
        }
    }
    let figures = times.map(Figure::from_iter);
    contestants.iter().zip(figures).for_each(|((title, _), it)| row(title, &[(it, Milliseconds)]));
    Ok(figures.map(|figure| figure.median))
}

/// With ten further files in each folder, and an `AGENTS.md` in ten of the folders.
fn project(rules: usize, files: usize) -> anyhow::Result<Team> {
    let team = Team::new(rules)?;
    fs::write(team.folder().join("briefgate.toml"), CONFIG)?;
    for number in 0..files / 10 {
        let folder = team.folder().join(format!("packages/p{}/m{number}", number / 100));
        fs::create_dir_all(&folder)?;
        (0..10).try_for_each(|file| fs::write(folder.join(format!("f{file}.ts")), ""))?;
        if number < 10 {
            fs::write(folder.join("AGENTS.md"), format!("Module {number} has its own style."))?;
        }
    }
    hook(&team, "claude", &json!({"hook_event_name": "SessionStart"}))?;
    Ok(team)
}

/// A warning, such as that of a database that stayed locked, fails the run.
fn hook(team: &Team, client: &str, event: &Value) -> anyhow::Result<(Duration, String)> {
    let (time, answer) = time(briefgate(team).args(["hook", client]), &event.to_string())?;
    ensure!(
        !answer.contains("systemMessage") && !answer.contains("ecision"),
        "not passed: {answer}"
    );
    Ok((time, answer))
}
