//! Whether a later call stays cheap with ten times the rules, the servers or the conversations.

use crate::client::Client;
use crate::route::{OURS_ON_PIPES, with_servers};
use crate::synthetic::Team;
use crate::table::Unit::{Microseconds, Times};
use crate::table::{at_most, heading, row};
use crate::turns::{self, Runner};

const TOOLS_OF_A_SERVER: usize = 50;

pub(crate) fn measure() -> anyhow::Result<()> {
    let (usual, tenfold) = (Team::new(1_000)?, Team::new(10_000)?);
    let ours = |team| OURS_ON_PIPES.start(team);
    let servers = |count| {
        let mut client = with_servers(&usual, count, TOOLS_OF_A_SERVER)?;
        client.request("tools/list", "{}")?;
        runner(&usual, client)
    };
    let conversations = |count| {
        let client = ours(&usual)?;
        let calls = usual.calls.iter().cycle().take(count).enumerate();
        let calls = calls.map(|(number, call)| client.params(call, Some(number))).collect();
        Runner::new(client, calls)
    };
    heading("a later call's CPU, on pipes", &["usual", "ten times that"]);
    compare("1,000 rules", [runner(&usual, ours(&usual)?)?, runner(&tenfold, ours(&tenfold)?)?])?;
    compare("10 servers", [servers(10)?, servers(100)?])?;
    compare("10,000 conversations", [conversations(10_000)?, conversations(100_000)?])
}

fn runner(team: &Team, client: Client) -> anyhow::Result<Runner> {
    let calls = team.calls.iter().map(|call| client.params(call, None)).collect();
    Runner::new(client, calls)
}

fn compare(title: &str, mut pair: [Runner; 2]) -> anyhow::Result<()> {
    let timings = turns::take(&mut pair, 1)?;
    let (usual, tenfold) = (timings[0].cpu, timings[1].cpu);
    row(title, &[(usual, Microseconds), (tenfold, Microseconds)]);
    at_most("the growth", tenfold.median / usual.median, 1.5, Times);
    Ok(())
}
