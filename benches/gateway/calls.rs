//! Small calls with 1,000 rules and the journal on: one at a time, many at once, and a first one.

use std::time::Instant;

use crate::client::{Client, check_briefed, check_text};
use crate::plot;
use crate::route::Link::{Http, Pipes, Sockets};
use crate::route::Program::{Briefgate, Direct, Plain, Relay};
use crate::route::{OURS, OURS_ON_PIPES, REFERENCE, Route, with_peers};
use crate::server::DONE;
use crate::synthetic::Team;
use crate::table::Unit::{Microseconds, PerSecond};
use crate::table::{Figure, at_most, heading, row};
use crate::turns::{self, Runner};

const IN_FLIGHT: usize = 32;
const FIRST_CALLS: usize = 2_000;
const ROUTES: [Route; 10] = [
    Route(Direct, Pipes),
    Route(Direct, Sockets),
    Route(Direct, Http),
    Route(Relay, Pipes),
    Route(Relay, Sockets),
    Route(Plain, Pipes),
    Route(Plain, Http),
    Route(Briefgate, Pipes),
    Route(Briefgate, Sockets),
    Route(Briefgate, Http),
];

pub(crate) fn measure() -> anyhow::Result<()> {
    let (team, routes) = (Team::new(1_000)?, with_peers(ROUTES));
    let runner = |route: &Route| {
        let client = route.start(&team)?;
        let calls = team.calls.iter().map(|call| client.params(call, None)).collect();
        Runner::new(client, calls)
    };
    let mut runners: Vec<Runner> = routes.iter().map(runner).collect::<Result<_, _>>()?;
    let alone = turns::take(&mut runners, 1)?;
    let together = turns::take(&mut runners, IN_FLIGHT)?;
    let place = |route| routes.iter().position(|own| *own == route).unwrap_or_default();
    let of = |route| alone[place(route)];
    let added = |route: Route| of(route).p50.less(of(Route(Direct, route.1)).p50);

    heading("a small later call", &["p50", "p99", &format!("{IN_FLIGHT} in flight"), "CPU"]);
    for &route in &routes {
        let [p50, p99, cpu] =
            [of(route).p50, of(route).p99, of(route).cpu].map(|own| (own, Microseconds));
        let figures = [p50, p99, (together[place(route)].rate, PerSecond), cpu];
        // On the direct route, no gateway uses any.
        row(route, &figures[..figures.len() - usize::from(route.0 == Direct)]);
    }
    if routes.contains(&REFERENCE) {
        let [ours, its] = [OURS, REFERENCE];
        at_most("CPU, against the crate's", of(ours).cpu.median, of(its).cpu.median, Microseconds);
        at_most("added p50, against its", added(ours).median, added(its).median, Microseconds);
        let between = routes.iter().filter(|route| route.0 != Direct);
        plot::write(&Vec::from_iter(between.map(|&route| (route, [added(route), of(route).cpu]))))?;
    }
    first_calls(&team, &mut runners[place(OURS_ON_PIPES)].client)
}

/// Each is in a conversation of its own, and is set against a repeat that brings nothing.
fn first_calls(team: &Team, client: &mut Client) -> anyhow::Result<()> {
    let (mut first, mut later) = (Vec::new(), Vec::new());
    for (number, call) in team.calls.iter().cycle().take(FIRST_CALLS).enumerate() {
        let params = client.params(call, Some(number));
        let began = Instant::now();
        let response = client.request("tools/call", &params)?;
        first.push(began.elapsed());
        check_briefed(&response, call)?;

        client.settle(&params)?;
        let began = Instant::now();
        let response = client.request("tools/call", &params)?;
        later.push(began.elapsed());
        check_text(response, DONE)?;
    }
    let [first, later] = [first, later].map(Figure::from_iter);
    heading("a first call", &["briefed", "a later one"]);
    row(OURS_ON_PIPES, &[(first, Microseconds), (later, Microseconds)]);
    Ok(())
}
