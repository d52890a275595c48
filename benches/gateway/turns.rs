//! Timing calls. Clients take turns, so that a slow moment of the machine falls on all of them.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::ensure;

use crate::client::{Client, check_text};
use crate::server::DONE;
use crate::table::Figure;

const TURNS: usize = 41;
const TURN: Duration = Duration::from_millis(100);
/// Long enough for work that a gateway puts off, such as its journal, to be done and counted.
const AFTERMATH: Duration = Duration::from_millis(400);

/// A client, and the calls that it makes in rotation.
pub(crate) struct Runner {
    pub(crate) client: Client,
    calls: Vec<String>,
    made: usize,
    /// The text of every result.
    expected: String,
}

/// In seconds for one call, but for `rate`. Each figure is over the turns.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) p50: Figure,
    pub(crate) p99: Figure,
    pub(crate) cpu: Figure,
    pub(crate) rate: Figure,
}

#[derive(Default)]
struct Log {
    p50: Vec<f64>,
    p99: Vec<f64>,
    rates: Vec<f64>,
    calls: Vec<usize>,
    /// The CPU time at the start of each turn, and after the last.
    clock: Vec<f64>,
}

pub(crate) fn take(runners: &mut [Runner], in_flight: usize) -> anyhow::Result<Vec<Timing>> {
    let mut logs: Vec<Log> = runners.iter().map(|_| Log::default()).collect();
    runners.iter_mut().try_for_each(|runner| runner.turn(in_flight, &mut Log::default()))?;
    for _ in 0..TURNS {
        for (runner, log) in runners.iter_mut().zip(&mut logs) {
            log.clock.extend(runner.client.process.cpu_seconds());
            runner.turn(in_flight, log)?;
        }
    }
    std::thread::sleep(AFTERMATH);
    let finish = |(runner, mut log): (&Runner, Log)| {
        log.clock.extend(runner.client.process.cpu_seconds());
        let used = log.clock.windows(2).map(|pair| pair[1] - pair[0]);
        Timing {
            cpu: used.zip(log.calls).map(|(used, calls)| used / calls as f64).collect(),
            p50: log.p50.into_iter().collect(),
            p99: log.p99.into_iter().collect(),
            rate: log.rates.into_iter().collect(),
        }
    };
    Ok(runners.iter().zip(logs).map(finish).collect())
}

impl Runner {
    /// `calls` are their `params`. Any briefings that they bring are got out of the way here.
    pub(crate) fn new(mut client: Client, calls: Vec<String>) -> anyhow::Result<Self> {
        calls.iter().try_for_each(|params| client.settle(params))?;
        client.transport.rest();
        Ok(Self { client, calls, made: 0, expected: DONE.to_owned() })
    }

    pub(crate) fn expecting(self, expected: String) -> Self {
        Self { expected, ..self }
    }

    /// A round trip is timed from the last request to the next response, so it means something only
    /// with one in flight.
    fn turn(&mut self, in_flight: usize, log: &mut Log) -> anyhow::Result<()> {
        let (began, mut open, mut trips) = (Instant::now(), HashSet::new(), Vec::new());
        let mut sent = began;
        loop {
            while open.len() < in_flight && began.elapsed() < TURN {
                let params = &self.calls[self.made % self.calls.len()];
                let (id, request) = self.client.prepare("tools/call", params);
                self.made += 1;
                open.insert(id);
                sent = Instant::now();
                self.client.transport.send(&request)?;
            }
            if open.is_empty() {
                break;
            }
            let response = self.client.transport.receive()?;
            trips.push(sent.elapsed().as_secs_f64());
            ensure!(open.remove(&check_text(response, &self.expected)?), "a reply is to no call");
        }
        log.rates.push(trips.len() as f64 / began.elapsed().as_secs_f64());
        self.client.transport.rest();
        trips.sort_by(f64::total_cmp);
        log.p50.extend(trips.get(trips.len() / 2));
        log.p99.extend(trips.get(trips.len() * 99 / 100));
        log.calls.push(trips.len());
        Ok(())
    }
}
