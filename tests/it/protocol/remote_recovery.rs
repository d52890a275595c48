//! Servers behind a URL, whose failures pass: what is tried again, with nobody asking.

use std::sync::mpsc::{self, Receiver};

use serde_json::json;

use super::remote_transports::connect;
use super::support::{DEADLINE, Remote, Speaks, Visit, discovery, error};
use crate::support::{OK, eventually, tools};

const CHANGED: &str = "notifications/tools/list_changed";

/// Hands the test the first few requests with this method, of HTTP or of MCP.
fn take_over(
    remote: &Remote,
    method: &'static str,
    mut count: usize,
) -> impl Fn() -> Visit + use<> {
    let (sender, visits): (_, Receiver<Visit>) = mpsc::channel();
    remote.intercept(move |visit| {
        if visit.asks() != method || count == 0 {
            return Some(visit);
        }
        count -= 1;
        sender.send(visit).err().map(|unsent| unsent.0)
    });
    move || visits.recv_timeout(DEADLINE).unwrap_or_else(|_| panic!("no {method} came"))
}

#[test]
fn a_server_that_fails_at_start_is_tried_again_logged_and_announced() {
    for (method, status) in
        [("initialize", 503), ("initialize", 429), ("notifications/initialized", 502)]
    {
        let remote = Remote::new(Speaks::Legacy);
        let next = take_over(&remote, method, 2);
        let (_project, mut client) = connect(&remote, "");
        let id = client.send("initialize", json!({"protocolVersion": "2025-11-25"}));
        next().reply(status, &[], "");
        next().reply(status, &[], "");
        client.response(id);
        client.notify("notifications/initialized", json!({}));
        client.message(CHANGED);
        assert!(client.log_until("answers `tools/list` again").contains(&format!("HTTP {status}")));
        assert_eq!(client.list_tools().each("tools", "name"), ["s__t"]);
    }
}

#[test]
fn a_client_that_lists_only_once_waits_for_a_failure_at_start_to_pass() {
    let remote = Remote::new(Speaks::Legacy);
    let mut statuses = vec![503, 503];
    remote.intercept(move |visit| match statuses.pop() {
        Some(status) => {
            visit.reply(status, &[], "");
            None
        }
        None => Some(visit),
    });
    let (_project, mut client) = connect(&remote, "");
    client.initialize_as("codex-mcp-client", "2025-06-18");
    assert_eq!(client.list_tools().each("tools", "name"), ["s__t"]);
}

#[test]
fn a_calls_stream_is_polled_through_empty_answers_and_passing_failures() {
    let remote = Remote::new(Speaks::Legacy);
    let poll = take_over(&remote, "GET", usize::MAX);
    let (_project, mut client) = connect(&remote, "");
    client.initialize();
    poll().reply(405, &[], "");
    let id = client.send_call("s__t");
    let call = remote.next();
    let response = call.response(OK);
    call.stream().write("id: e1\nretry: 10\ndata:\n\n");
    (0..8).for_each(|_| drop(poll().stream()));
    poll().reply(503, &[], "");
    drop(poll());
    let last = poll();
    assert_eq!(last.head.header("last-event-id"), Some("e1"));
    last.stream().event(response);
    assert_eq!(client.response(id).text(), "ok");

    for status in [400, 404] {
        let id = client.send_call("s__t");
        remote.next().stream().write("id: e2\nretry: 10\ndata:\n\n");
        poll().reply(status, &[], "");
        assert!(client.response(id).error().contains("may have run, and was not sent again"));
        if status == 400 {
            assert_eq!(remote.next().asks(), "notifications/cancelled");
        }
    }
    assert_eq!(remote.seen("tools/call").len(), 3);
}

#[test]
fn the_sessions_stream_is_opened_after_a_failure_and_without_an_id_that_is_refused() {
    let remote = Remote::new(Speaks::Legacy);
    let get = take_over(&remote, "GET", usize::MAX);
    let (_project, mut client) = connect(&remote, "");
    client.initialize();
    get().reply(503, &[], "");
    get().stream().write("id: e1\nretry: 10\ndata:\n\n");
    let resumed = get();
    assert_eq!(resumed.head.header("last-event-id"), Some("e1"));
    resumed.reply(400, &[], "Bad Request: The Last-Event-ID header refers to another session.");
    let afresh = get();
    assert_eq!(afresh.head.header("last-event-id"), None);

    // The news of this change was among the events that were lost.
    client.list_tools();
    remote.list(tools(&["t", "new"]));
    let _open = afresh.stream();
    client.message(CHANGED);
    assert_eq!(remote.seen("initialize").len(), 1);
}

#[test]
fn a_modern_servers_subscription_is_opened_after_a_failure() {
    let remote = Remote::new(Speaks::Modern);
    let probe = take_over(&remote, "server/discover", 1);
    let (_project, mut client) = connect(&remote, "");
    client.send("initialize", json!({"protocolVersion": "2025-11-25"}));
    probe().respond(&discovery(json!({"tools": {"listChanged": true}})));
    remote.next().reply(503, &[], "");
    assert_eq!(remote.next().asks(), "subscriptions/listen");
}

#[test]
fn a_session_that_ends_in_unknown_words_costs_one_call_and_is_replaced() {
    let remote = Remote::new(Speaks::Legacy);
    let (_project, mut client) = connect(&remote, "");
    client.initialize();
    client.list_tools();
    remote.intercept(|visit| {
        if visit.head.header("mcp-session-id") != Some("s1") {
            return Some(visit);
        }
        let body = error(&visit.body, -32000).to_string();
        visit.reply(404, &[], body);
        None
    });
    assert_eq!(client.call("s__t", json!({})).error(), "it went wrong");
    eventually("a session was opened", || remote.seen("initialize").len() == 2);
    let id = client.send_call("s__t");
    remote.next().respond(OK);
    assert_eq!((client.response(id).text(), remote.seen("tools/call").len()), ("ok", 2));
}
