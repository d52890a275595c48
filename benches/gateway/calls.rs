//! Small calls with 1,000 rules and the journal on: one at a time, many at once, and a first one.

use std::time::Instant;

use crate::client::{Client, check_briefed, check_text};
use crate::plot;
use crate::route::Link::{Http, Pipes, Sockets};
use crate::route::Program::{Briefgate, Direct, Plain, Relay};
use crate::route::{OURS, OURS_ON_PIPES, REFERENCE, Route, with_peers};
use crate::server::DONE;
use crate::synthetic::Team;
use crate::table::Unit::{Megabytes, Microseconds, PerSecond};
use crate::table::{Figure, at_least, at_most, heading, row};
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
    at_most("CPU, pipes", of(OURS_ON_PIPES).cpu.median, 50e-6, Microseconds);
    at_most("CPU, HTTP", of(OURS).cpu.median, 100e-6, Microseconds);
    for link in [Pipes, Sockets] {
        let [ours, relay] = [Briefgate, Relay].map(|program| Route(program, link));
        let title = format!("added p50 of {ours}, against twice the relay's");
        at_most(&title, added(ours).median, 2.0 * added(relay).median, Microseconds);
    }
    for route in [OURS_ON_PIPES, OURS] {
        let resident = runners[place(route)].client.process.resident_bytes().unwrap_or(f64::NAN);
        at_most(&format!("{route}, resident after all these calls"), resident, 30e6, Megabytes);
    }
    if routes.contains(&REFERENCE) {
        let (ours, its) = (of(OURS), of(REFERENCE));
        let (our_delay, its_delay) = (added(OURS).median, added(REFERENCE).median);
        at_most(
            "added p50, against a third of the crate's",
            our_delay,
            its_delay / 3.0,
            Microseconds,
        );
        at_most("CPU, against a third of its", ours.cpu.median, its.cpu.median / 3.0, Microseconds);
        at_most("p99, against its p50", ours.p99.median, its.p50.median, Microseconds);
        let [ours, its] = [OURS, REFERENCE].map(|route| together[place(route)].rate.median);
        at_least("calls, against 2.5 times its", ours, 2.5 * its, PerSecond);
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
    at_most("the difference", first.less(later).median, 500e-6, Microseconds);
    Ok(())
}
