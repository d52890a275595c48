//! Remote servers that fail at each step, in each way. No call runs twice, none hangs, and once a
//! server is well its tools are back. One gateway has them all, so that their stalls overlap.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::support::{DONE, Remote, Speaks, Visit, error, log};
use crate::support::{Client, Project, eventually, tools};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Step {
    Greeting,
    Initialized,
    SessionStream,
    FirstPage,
    SecondPage,
    Call,
    Poll,
}

#[derive(Debug, Clone, Copy)]
enum Fault {
    Status(u16),
    Stall,
    StallInBody,
    HangUp,
    CutBody,
    CutStream,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Body {
    Empty,
    Page,
    Error,
    ErrorWithoutId,
}

#[derive(Debug, Clone, Copy)]
struct Case {
    step: Step,
    fault: Fault,
    body: Body,
    speaks: Speaks,
    /// How often it fails, unless it is made well first.
    times: usize,
}

#[derive(Default)]
struct History {
    faults: usize,
    is_well: bool,
    /// The number in each call that may have run.
    runs: Vec<Value>,
    /// The response that the next poll is to get.
    unsent: String,
    stalled: Vec<Visit>,
}

/// Every step with every fault. The seed chooses the rest.
fn cases(seed: u64) -> Vec<Case> {
    use {Fault::*, Step::*};
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let bodies = &[Body::Empty, Body::Page, Body::Error, Body::ErrorWithoutId][..];
    let choices = (select(bodies), any::<bool>(), select(&[1, 2, usize::MAX][..]));
    let statuses = [200, 302, 400, 401, 403, 404, 409, 429, 500, 503].map(Status);
    let faults = [&statuses[..], &[Stall, StallInBody, HangUp, CutBody, CutStream]].concat();
    let mut cases = Vec::new();
    for step in [Greeting, Initialized, SessionStream, FirstPage, SecondPage, Call, Poll] {
        for &fault in &faults {
            let (body, is_modern, times) = choices.new_tree(&mut runner).unwrap().current();
            let is_modern = is_modern && ![Initialized, SessionStream, Poll].contains(&step);
            let speaks = if is_modern { Speaks::Modern } else { Speaks::Legacy };
            cases.push(Case { step, fault, body, speaks, times });
        }
    }
    // Only a call in a session can be sent twice by mistake, so that is not left to chance.
    for fault in statuses {
        let case = |&body| Case { step: Call, fault, body, speaks: Speaks::Legacy, times: 1 };
        cases.extend(bodies.iter().map(case));
    }
    cases
}

fn step_of(visit: &Visit) -> Option<Step> {
    Some(match visit.asks() {
        "initialize" | "server/discover" => Step::Greeting,
        "notifications/initialized" => Step::Initialized,
        "GET" if visit.head.header("last-event-id").is_some() => Step::Poll,
        "GET" => Step::SessionStream,
        "tools/list" if visit.body.json["params"]["cursor"].is_null() => Step::FirstPage,
        "tools/list" => Step::SecondPage,
        "tools/call" => Step::Call,
        _ => return None,
    })
}

impl Case {
    /// Gives the request back if the usual answer will do.
    fn serve(self, visit: Visit, history: &mut History) -> Option<Visit> {
        let step = step_of(&visit);
        let fails = step == Some(self.step) && !history.is_well && history.faults < self.times;
        // A 404 with no error in it is how a server says that it did not know the session.
        let is_turned_away = fails
            && matches!((self.fault, self.body), (Fault::Status(404), Body::Empty | Body::Page))
            && self.speaks == Speaks::Legacy;
        if step == Some(Step::Call) && !is_turned_away {
            history.runs.push(visit.body.json["params"]["arguments"]["n"].clone());
        }
        match step {
            _ if fails => self.fail(visit, history),
            Some(Step::FirstPage) => {
                visit.respond(r#"{"tools":[{"name":"t","inputSchema":{}}],"nextCursor":"2"}"#);
            }
            Some(Step::SecondPage) => visit.respond(&tools(&["u"])),
            Some(Step::Call) if self.step == Step::Poll => {
                history.unsent = visit.response(DONE);
                visit.stream().write("id: 1\nretry: 20\ndata:\n\n");
            }
            Some(Step::Call) => visit.respond(DONE),
            Some(Step::Poll) => visit.stream().event(&history.unsent),
            Some(_) => return Some(visit),
            None => visit.reply(202, &[], ""),
        }
        None
    }

    fn fail(self, mut visit: Visit, history: &mut History) {
        history.faults += 1;
        let mut refusal = error(&visit.body, -32603);
        refusal["error"]["message"] = "the session of this tool is in a bad way".into();
        match (self.fault, self.body) {
            (Fault::Status(status), Body::Empty) => visit.reply(status, &[], ""),
            (Fault::Status(status), Body::Page) => {
                visit.reply(status, &[("content-type", "text/html")], "<p>Sorry</p>");
            }
            (Fault::Status(status), Body::Error) => visit.reply(status, &[], refusal.to_string()),
            (Fault::Status(status), Body::ErrorWithoutId) => {
                refusal["id"] = Value::Null;
                visit.reply(status, &[], refusal.to_string());
            }
            (Fault::Stall, _) => history.stalled.push(visit),
            (Fault::StallInBody, _) => history.stalled.push(visit.stream()),
            (Fault::HangUp, _) => {}
            (Fault::CutBody, _) => visit.write("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{"),
            (Fault::CutStream, _) => {
                visit.stream().write(format!("data: {}\n\ndata: {{", log("info")))
            }
        }
    }
}

/// Calls each of these servers once, and returns those whose call failed.
fn call_all(client: &mut Client, servers: &[usize], calls: &mut u64) -> Vec<usize> {
    let mut send = |server: &usize| {
        *calls += 1;
        client
            .send("tools/call", json!({"name": format!("s{server}__t"), "arguments": {"n": calls}}))
    };
    let ids: Vec<u64> = servers.iter().map(&mut send).collect();
    let failed =
        servers.iter().zip(ids).filter(|(_, id)| client.response(*id).json["result"].is_null());
    failed.map(|(&server, _)| server).collect()
}

/// Set `FAULT_SEED` to try other choices.
#[test]
fn whatever_fails_no_call_runs_twice_or_hangs_and_the_tools_come_back() {
    let cases = cases(std::env::var("FAULT_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let histories: Vec<Arc<Mutex<History>>> = cases.iter().map(|_| Arc::default()).collect();
    let mut config = String::new();
    for (number, (&case, history)) in cases.iter().zip(&histories).enumerate() {
        let (remote, history) = (Remote::new(case.speaks), Arc::clone(history));
        remote.intercept(move |visit| case.serve(visit, &mut history.lock()));
        let url = remote.origin;
        config += &format!("[servers.s{number}]\nurl = '{url}'\ntimeout = 2\nstart_timeout = 2\n");
    }
    let project = Project::new().config(&config);
    let (client, calls) = (&mut project.serve(&[]), &mut 0);
    client.initialize();

    let mut waiting: Vec<usize> = (0..cases.len()).collect();
    eventually("every server had failed", || {
        call_all(client, &waiting, calls);
        waiting.retain(|&server| histories[server].lock().faults == 0);
        waiting.is_empty()
    });
    histories.iter().for_each(|history| history.lock().is_well = true);
    eventually("every tool was listed", || {
        client.list_tools().each("tools", "name").len() == 2 * cases.len()
    });
    let mut failing: Vec<usize> = (0..cases.len()).collect();
    eventually("every server answered a call", || {
        failing = call_all(client, &failing, calls);
        failing.is_empty()
    });
    for (case, history) in cases.iter().zip(&histories) {
        let runs = &history.lock().runs;
        assert_eq!(HashSet::<&Value>::from_iter(runs).len(), runs.len(), "{case:?}: {runs:?}");
    }
}
