//! Servers behind a URL, when things go wrong: what is sent again, and what the user is told.

use serde_json::{Value, json};

use super::remote_transports::{connect, open_old_stream};
use super::support::{Remote, Speaks, error, log, notification};
use crate::support::{Client, OK, Output, Project};

const KEY: &str = "headers = { Authorization = \"Bearer canary-key\" }";

#[test]
fn a_forgotten_session_is_begun_again_and_only_the_refused_call_is_resent() {
    let remote = Remote::new(Speaks::Legacy);
    let (_project, mut client) = connect(&remote, "");
    client.initialize();
    let (slow, running) = (client.send_call("s__t"), remote.next());
    let refused = client.send("tools/call", json!({"name": "s__t", "arguments": {"n": 2}}));
    remote.next().reply(404, &[], "");

    let again = remote.next();
    assert_eq!(again.head.header("mcp-session-id"), Some("s2"));
    assert_eq!(again.body.json["params"]["arguments"]["n"], 2);
    again.respond(OK);
    assert_eq!(client.response(refused).text(), "ok");
    drop(running);
    assert!(client.response(slow).error().contains("may have run, and was not sent again"));
    assert_eq!(remote.seen("tools/call").len(), 3);
}

#[test]
fn a_server_that_forgets_every_session_is_tried_twice() {
    let remote = Remote::new(Speaks::Legacy);
    let (_project, mut client) = connect(&remote, "");
    client.initialize();
    let id = client.send_call("s__t");
    remote.next().reply(400, &[], "Bad Request: No valid session ID provided");
    remote.next().reply(404, &[], "");
    assert!(client.response(id).error().contains("has forgotten our session"));
}

#[test]
fn a_servers_own_error_reaches_the_agent_once_whatever_its_status() {
    let remote = Remote::new(Speaks::Legacy);
    let (_project, mut client) = connect(&remote, "");
    client.initialize();
    let errors = [
        (400, -32602, "session_date must be a date"),
        (400, -32602, "Invalid session ID"),
        (400, -32000, "Session expired"),
        (403, -32000, "Repository is archived"),
        (404, -32000, "Repository not found"),
        (404, -32602, "Session not found"),
        (404, -32000, "There is no browser session 7"),
        (410, -32000, "The repository is gone"),
        (422, 1, "Too late"),
        (429, 2, "The quota is used up"),
        (503, -32603, "The database is down"),
    ];
    for (status, code, message) in errors {
        let (id, call) = (client.send_call("s__t"), remote.next());
        let error = json!({"code": code, "message": message, "data": [1]});
        let body = json!({"jsonrpc": "2.0", "id": call.body.json["id"], "error": error});
        call.reply(status, &[], body.to_string());
        assert_eq!(client.response(id).json["error"], error);
    }
    for (status, id) in [(400, r#""id":null,"#), (403, ""), (200, "")] {
        let sent = client.send_call("s__t");
        let error = r#""error":{"code":1,"message":"session_date is wrong"}"#;
        remote.next().reply(status, &[], format!(r#"{{"jsonrpc":"2.0",{id}{error}}}"#));
        assert_eq!(client.response(sent).error(), "session_date is wrong");
    }
    assert_eq!(remote.seen("tools/call").len(), errors.len() + 3);
    assert_eq!(remote.seen("initialize").len(), 1);
}

#[test]
fn each_sdks_way_to_say_that_it_has_no_such_session_begins_a_new_one() {
    let remote = Remote::new(Speaks::Legacy);
    let (_project, mut client) = connect(&remote, "");
    client.initialize();
    let error = |id: Value, code: i32, message: &str| {
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}).to_string()
    };
    for (status, body) in [
        (404, error(Value::Null, -32001, "Session not found")),
        (400, error(Value::Null, -32000, "Bad Request: Server not initialized")),
        (400, error("ID".into(), -32000, "Bad Request: No valid session ID provided")),
        (404, error("server-error".into(), -32600, "Not Found: Session has been terminated")),
        (404, error("ID".into(), -32001, "Session not found")),
        (404, "session is closing".to_owned()),
        (410, String::new()),
        (410, error("ID".into(), -32001, "Session expired")),
        (401, "Unauthorized: Session not found".to_owned()),
    ] {
        let (id, call) = (client.send_call("s__t"), remote.next());
        let session = call.head.header("mcp-session-id").unwrap().to_owned();
        let body = body.replace("\"ID\"", &call.body.json["id"].to_string());
        call.reply(status, &[], &body);
        let again = remote.next();
        assert_ne!(again.head.header("mcp-session-id"), Some(&*session), "{body}");
        again.respond(OK);
        assert_eq!(client.response(id).text(), "ok");
    }
}

#[test]
fn a_key_in_the_url_that_the_server_repeats_reaches_no_one_and_no_response_is_stored() {
    for form in ["text", "error", "redirect"] {
        let remote = Remote::new(Speaks::Nothing);
        remote.intercept(move |visit| {
            let (path, mut refusal) = (visit.path().to_owned(), error(&visit.body, 1));
            refusal["error"]["message"] = format!("NO-ROUTE {}", path.replace('/', "%2f")).into();
            match form {
                "text" => visit.reply(404, &[], format!("NO-ROUTE {path}")),
                "error" => visit.reply(404, &[], refusal.to_string()),
                _ => visit.reply(301, &[("location", "/NO-ROUTE/canary")], ""),
            }
            None
        });
        let project = Project::new().config(&remote.entry().replace("/mcp", "/mcp?api_key=${KEY}"));
        let command = |name| {
            let mut command = project.command(&[name]);
            command.env("KEY", "a/canary key");
            command
        };
        let mut client = Client::spawn(&mut command("serve"));
        let mut told = client.initialize().raw + &client.call("s__t", json!({})).raw;
        told += &client.log_until("will be tried again");
        client.close_stdin();
        client.exit_code();
        told += &Output::of(&mut command("doctor")).stdout;
        assert!(
            !told.contains("canary") && told.contains("NO-ROUTE") == (form == "error"),
            "{told}"
        );

        let files = walkdir::WalkDir::new(project.path(".home")).into_iter().map(Result::unwrap);
        let stored: Vec<u8> = files.flat_map(|file| std::fs::read(file.path())).flatten().collect();
        let stored = String::from_utf8_lossy(&stored);
        assert!(stored.contains("server `s`"), "the failure is in the journal");
        assert!(!stored.contains("canary") && !stored.contains("NO-ROUTE"));
    }
}

#[test]
fn a_key_in_an_error_under_an_http_status_is_blanked() {
    let remote = Remote::new(Speaks::Legacy);
    let (_project, mut client) = connect(&remote, KEY);
    client.initialize();
    let id = client.send_call("s__t");
    let error = json!({"code": 1, "message": "not canary-key", "data": {"key": "canary-key"}});
    remote.next().reply(403, &[], json!({"jsonrpc": "2.0", "error": error}).to_string());
    assert_eq!(client.response(id).json["error"], json!({"code": 1, "message": "not [secret]"}));
}

#[test]
fn an_unknown_method_with_status_404_does_not_end_the_session() {
    let remote = Remote::new(Speaks::Legacy);
    let (_project, mut client) = connect(&remote, "");
    client.initialize();
    let id = client.send("acme/unknown", json!({}));
    let visit = remote.next();
    let body = error(&visit.body, -32601).to_string();
    visit.reply(404, &[], body);
    assert_eq!(client.response(id).json["error"]["code"], -32601);
    assert_eq!(remote.seen("initialize").len(), 1);
}

#[test]
fn a_call_that_broke_after_it_was_sent_is_never_sent_again() {
    for speaks in [Speaks::Legacy, Speaks::Modern] {
        let remote = Remote::new(speaks);
        let (_project, mut client) = connect(&remote, "");
        client.initialize();
        for way in 1..=4 {
            let id = client.send_call("s__t");
            let mut call = remote.next();
            match way {
                1 => drop(call),
                2 => call.stream().event(log("info")),
                3 => call.reply(502, &[], ""),
                _ => {
                    call.write("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{");
                    drop(call);
                }
            }
            assert!(client.response(id).error().contains("may have run"));
            assert_eq!(remote.seen("tools/call").len(), way);
        }
    }
}

#[test]
fn progress_extends_the_timeout_and_a_call_that_runs_out_is_never_sent_again() {
    let remote = Remote::new(Speaks::Modern);
    let (_project, mut client) = connect(&remote, "timeout = \"3s\"");
    client.initialize();
    let busy = client.send("tools/call", json!({"name": "s__t", "_meta": {"progressToken": 1}}));
    let mut working = remote.next().stream();
    // The later call is the clock: when its time is up, so would the earlier one's be.
    let (silent, waiting) = (client.send_call("s__t"), remote.next());
    while !client.passed_over.iter().any(|line| line.json["id"] == silent) {
        working.event(notification(
            "notifications/progress",
            json!({"progressToken": 1, "progress": 1}),
        ));
        client.message("notifications/progress");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert!(client.response(silent).error().contains("within its `timeout` of 3s"));
    waiting.expect_hang_up();
    working.event(working.response(OK));
    assert_eq!(client.response(busy).text(), "ok");
    assert_eq!(remote.seen("tools/call").len(), 2);
}

#[test]
fn each_kind_of_refusal_says_what_to_do_and_the_next_call_goes_through() {
    let remote = Remote::new(Speaks::Legacy);
    let (_project, mut client) = connect(&remote, "");
    client.initialize();
    let page = [("content-type", "text/html")];
    for (status, headers, advice) in [
        (401, &[][..], "needs a login: run `briefgate login s`"),
        (403, &page, "check its `url` and `headers`"),
        (429, &[("retry-after", "7")], "did not run; try again in 7 s"),
        (503, &[("retry-after", "9"), page[0]], "try again in 9 s"),
        (200, &page, "a web page; check that `url` is the server's MCP endpoint"),
    ] {
        let id = client.send_call("s__t");
        remote.next().reply(status, headers, "<html>Sorry</html>");
        let response = client.response(id);
        assert!(response.error().contains(advice), "{}", response.raw);
        assert!(response.error().contains("server `s`") && !response.raw.contains("<html>"));
    }
    let id = client.send_call("s__t");
    remote.next().respond(OK);
    assert_eq!(client.response(id).text(), "ok");
}

#[test]
fn a_key_from_the_config_is_blamed_when_it_is_refused_and_never_repeated() {
    let remote = Remote::new(Speaks::Legacy);
    let (_project, mut client) = connect(&remote, KEY);
    client.initialize();
    for (status, advice) in [(401, "`Authorization` header in its config"), (500, "HTTP 500")] {
        let id = client.send_call("s__t");
        remote.next().reply(status, &[], "not canary-key");
        let response = client.response(id);
        assert!(
            response.error().contains(advice) && !response.raw.contains("canary"),
            "{response:?}"
        );
    }
}

#[test]
fn a_redirect_is_followed_within_the_origin_and_never_to_another() {
    let (remote, elsewhere) = (Remote::new(Speaks::Legacy), Remote::new(Speaks::Legacy));
    let (_project, mut client) = connect(&remote, KEY);
    client.initialize();
    let id = client.send_call("s__t");
    remote.next().reply(307, &[("location", "/moved")], "");
    let moved = remote.next();
    assert_eq!(
        (moved.path(), moved.head.header("authorization")),
        ("/moved", Some("Bearer canary-key"))
    );
    moved.reply(307, &[("location", &elsewhere.origin)], "");
    assert!(client.response(id).error().contains(&format!("a redirect to {}", elsewhere.origin)));
    assert!(elsewhere.seen("POST").is_empty());
}

#[test]
fn the_old_transport_cannot_send_our_messages_to_another_origin() {
    let (remote, elsewhere) = (Remote::new(Speaks::Nothing), Remote::new(Speaks::Legacy));
    let (_project, mut client) = connect(&remote, KEY);
    let id = client.send("initialize", json!({"protocolVersion": "2025-11-25"}));
    let _stream = open_old_stream(&remote, &elsewhere.origin);
    assert!(client.response(id).raw.contains("another origin"));
    assert!(elsewhere.seen("POST").is_empty());
}
