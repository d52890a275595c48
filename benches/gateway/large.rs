//! A later call whose result is a file of 1 MiB, with and without such a file among its arguments.

use serde_json::json;

use crate::route::Link::Pipes;
use crate::route::Program::{Direct, Relay, Supergateway};
use crate::route::{OURS, OURS_ON_PIPES, REFERENCE, Route, with_peers};
use crate::synthetic::{TOOLS, Team, file_of};
use crate::table::Unit::Milliseconds;
use crate::table::{at_most, heading, row};
use crate::turns::{self, Runner};

const BYTES: usize = 1 << 20;

pub(crate) fn measure() -> anyhow::Result<()> {
    let (team, file) = (Team::new(1_000)?, file_of(BYTES));
    let all_routes = with_peers([Route(Direct, Pipes), Route(Relay, Pipes), OURS_ON_PIPES, OURS]);
    let cases = [
        ("a result of 1 MiB", json!({"bytes": BYTES}), "a quarter of the crate's", 0.25),
        ("and an argument of 1 MiB", json!({"bytes": BYTES, "content": file}), "the crate's", 1.0),
    ];
    for (title, arguments, bound, share) in cases {
        let runner = |route: &Route| {
            let mut client = route.start(&team)?;
            // A briefing would find no room beside the large result, and so stay due.
            let mut small = arguments.clone();
            small["bytes"] = 1.into();
            client.settle(&client.params_with(TOOLS[2], small).to_string())?;
            let call = client.params_with(TOOLS[2], arguments.clone()).to_string();
            anyhow::Ok(Runner::new(client, vec![call])?.expecting(file.clone()))
        };
        heading(title, &["p50", "CPU"]);
        let (mut routes, mut runners) = (Vec::new(), Vec::new());
        for route in &all_routes {
            match runner(route) {
                Ok(runner) => {
                    routes.push(*route);
                    runners.push(runner);
                }
                Err(error) if route.0 == Supergateway => {
                    println!("  {route:42}fails: {:.30}", error.to_string());
                }
                Err(error) => return Err(error),
            }
        }
        let timings = turns::take(&mut runners, 1)?;
        for (route, timing) in routes.iter().zip(&timings) {
            row(route, &[(timing.p50, Milliseconds), (timing.cpu, Milliseconds)]);
        }
        let cpu = |route| Some(timings[routes.iter().position(|own| *own == route)?].cpu.median);
        if let Some((ours, its)) = cpu(OURS).zip(cpu(REFERENCE)) {
            at_most(&format!("CPU, against {bound}"), ours, its * share, Milliseconds);
        }
    }
    Ok(())
}
