//! Starting: how long until the tools are listed and the rules are in use, and the memory then.

use std::time::{Duration, Instant};

use anyhow::ensure;

use crate::route::{OURS, REFERENCE, Route, with_peers};
use crate::synthetic::{TOOLS, Team};
use crate::table::Unit::{Megabytes, Milliseconds};
use crate::table::{Figure, at_most, heading, row};

const STARTS: usize = 11;

struct Start {
    listed: Duration,
    /// When the first call has returned, with its briefing if there are rules.
    called: Duration,
    resident: f64,
}

pub(crate) fn measure() -> anyhow::Result<()> {
    let teams = [Team::new(0)?, Team::new(1_000)?, Team::new(10_000)?];
    let ours = teams.iter().map(|team| (OURS, team));
    let peers = with_peers([]).into_iter().map(|route| (route, &teams[0]));
    let cases: Vec<(Route, &Team)> = ours.chain(peers).collect();
    let mut starts: Vec<Vec<Start>> = cases.iter().map(|_| Vec::new()).collect();
    for _ in 0..STARTS {
        for (&(route, team), starts) in cases.iter().zip(&mut starts) {
            starts.push(start(route, team)?);
        }
    }

    heading("starting", &["to the tool list", "to a first result", "resident then"]);
    let mut figures = Vec::new();
    for ((route, team), starts) in cases.iter().zip(starts) {
        let listed: Figure = starts.iter().map(|own| own.listed).collect();
        let called: Figure = starts.iter().map(|own| own.called).collect();
        let resident: Figure = starts.iter().map(|own| own.resident).collect();
        let rules = (*route == OURS).then(|| format!(", {} rules", team.rules.len()));
        let title = format!("{route}{}", rules.unwrap_or_default());
        row(title, &[(listed, Milliseconds), (called, Milliseconds), (resident, Megabytes)]);
        figures.push((listed.median, called.median, resident.median));
    }
    if let Some(place) = cases.iter().position(|(route, _)| *route == REFERENCE) {
        let (listed, _, resident) = figures[place];
        at_most("to the list, against the crate's", figures[0].0, listed, Milliseconds);
        at_most("the same with 10,000 rules", figures[2].0, listed, Milliseconds);
        at_most("resident with no rules, against its", figures[0].2, resident, Megabytes);
    }
    Ok(())
}

fn start(route: Route, team: &Team) -> anyhow::Result<Start> {
    let began = Instant::now();
    let mut client = route.start(team)?;
    let list = client.request("tools/list", "{}")?;
    let listed = began.elapsed();
    ensure!(
        TOOLS.iter().all(|tool| list.contains(tool)),
        "{route} does not list the tools: {list}"
    );
    match team.calls.first() {
        Some(call) => client.call_gated(call)?,
        None => client.call_plain()?,
    }
    let (called, resident) = (began.elapsed(), client.process.resident_bytes());
    Ok(Start { listed, called, resident: resident.unwrap_or(f64::NAN) })
}
