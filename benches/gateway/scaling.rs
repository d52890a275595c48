//! Whether time and memory grow in proportion: each dimension at its usual size, and at ten times that.

use std::time::{Duration, Instant};

use anyhow::ensure;
use serde_json::json;

use crate::client::{Client, check_briefed, check_text};
use crate::route::{OURS_ON_PIPES, with_servers};
use crate::synthetic::{TOOLS, Team, file_of};
use crate::table::Unit::{Megabytes, Milliseconds};
use crate::table::{Figure, heading, row};

const RUNS: usize = 3;

/// One run at a size: how long the work took, and the gateway that did it.
type Work = fn(&Team, usize) -> anyhow::Result<(Duration, Client)>;

pub(crate) fn measure() -> anyhow::Result<()> {
    let dimensions: [(&str, usize, Work); 5] = [
        ("rules: start to first briefing", 1_000, rules),
        ("tools: start to tool list", 500, |team, size| list(team, 1, size)),
        ("servers of 50 tools: start to tool list", 10, |team, size| list(team, size, 50)),
        ("conversations: a first call in each", 10_000, conversations),
        ("bytes in a result: round trip", 1_000_000, result),
    ];
    for (place, (title, usual, work)) in dimensions.into_iter().enumerate() {
        heading(title, &["time", "peak resident"]);
        for size in [usual, 10 * usual] {
            let team = Team::new(if place == 0 { size } else { 100 })?;
            let (mut times, mut peaks) = (Vec::new(), Vec::new());
            for _ in 0..RUNS {
                let (time, client) = work(&team, size)?;
                times.push(time);
                peaks.extend(client.process.peak_bytes());
            }
            let (time, peak) = (Figure::from_iter(times), Figure::from_iter(peaks));
            row(size, &[(time, Milliseconds), (peak, Megabytes)]);
        }
    }
    Ok(())
}

fn rules(team: &Team, _: usize) -> anyhow::Result<(Duration, Client)> {
    let began = Instant::now();
    let mut client = OURS_ON_PIPES.start(team)?;
    client.call_gated(&team.calls[0])?;
    Ok((began.elapsed(), client))
}

fn list(team: &Team, servers: usize, tools: usize) -> anyhow::Result<(Duration, Client)> {
    let began = Instant::now();
    let mut client = with_servers(team, servers, tools)?;
    let list = client.request("tools/list", "{}")?;
    let time = began.elapsed();
    ensure!(list.matches("__made_up_").count() == servers * tools, "tools are missing");
    Ok((time, client))
}

fn conversations(team: &Team, count: usize) -> anyhow::Result<(Duration, Client)> {
    let (_, mut client) = rules(team, 0)?;
    let began = Instant::now();
    for (number, call) in team.calls.iter().cycle().take(count).enumerate() {
        check_briefed(&client.request("tools/call", &client.params(call, Some(number)))?, call)?;
    }
    Ok((began.elapsed(), client))
}

fn result(team: &Team, bytes: usize) -> anyhow::Result<(Duration, Client)> {
    let (_, mut client) = rules(team, 0)?;
    let params = client.params_with(TOOLS[0], json!({"bytes": bytes})).to_string();
    let began = Instant::now();
    let response = client.request("tools/call", &params)?;
    let time = began.elapsed();
    check_text(response, &file_of(bytes))?;
    Ok((time, client))
}
