//! What briefgate costs. `scripts/bench` runs this beside the peers, and `cargo bench` without them.
//! docs/performance.md has the figures and says how to read them.
//!
//! Every reply is checked, so a gateway that is quick and wrong fails the run. A missed target is
//! only marked, since a busy machine can miss any of them.

#![allow(clippy::print_stdout, reason = "the table is the product")]

mod calls;
mod client;
mod fidelity;
mod growth;
mod hook;
mod http;
mod installed;
mod large;
mod plot;
mod process;
mod relay;
mod route;
mod scaling;
mod selection;
mod server;
mod start;
mod stdio;
mod synthetic;
mod table;
mod turns;

type Part = fn() -> anyhow::Result<()>;

/// Arguments choose among these. With none, all run.
const PARTS: [(&str, Part); 9] = [
    ("installed", installed::measure),
    ("calls", calls::measure),
    ("large", large::measure),
    ("start", start::measure),
    ("growth", growth::measure),
    ("fidelity", fidelity::measure),
    ("selection", selection::measure),
    ("hook", hook::measure),
    ("scaling", scaling::measure),
];

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|own| own != "--bench").collect();
    match arguments.first().map(String::as_str) {
        Some(server::ON_STDIO) => return server::serve_stdio(&arguments[1..]),
        Some(server::ON_HTTP) => return server::serve_http(&arguments[1..]),
        Some(relay::ARGUMENT) => return relay::run(),
        _ => {}
    }
    let names = PARTS.map(|(name, _)| name);
    if let Some(unknown) = arguments.iter().find(|own| !names.contains(&own.as_str())) {
        anyhow::bail!("there is no part `{unknown}`; choose among {}", names.join(", "));
    }
    if route::peers().is_none() {
        println!(
            "The peers are left out, and so are the targets that they set: see scripts/bench."
        );
    }
    let is_wanted = |name: &str| arguments.is_empty() || arguments.iter().any(|own| own == name);
    PARTS.iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, measure)| measure())
}
