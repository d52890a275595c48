//! `action: ask`, for clients of each era.

use serde_json::{Value, json};

use crate::holds::{HOLD, assert_nothing_ran, dropping, stopped};
use crate::support::{Client, Line, OK, Pair, Project, Server};

pub(crate) fn envelope(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    })
}

fn project() -> Project {
    Project::new().rule("ask", &HOLD.replace("hold", "ask"))
}

pub(crate) fn legacy(elicitation: Value) -> Pair {
    let project = project();
    let server = Server::new(&project, "s");
    let mut client = server.behind(&project, &[]);
    let capabilities = json!({"elicitation": elicitation});
    client.request(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": capabilities}),
    );
    client.notify("notifications/initialized", json!({}));
    Pair { client, server, project }
}

pub(crate) fn answer(client: &mut Client, key: &str, value: Value) -> String {
    let question = client.message("elicitation/create").json;
    client.write_line(json!({"jsonrpc": "2.0", "id": question["id"], key: value}));
    question["params"]["message"].as_str().unwrap().to_owned()
}

#[test]
fn a_person_sees_the_rule_and_the_call_and_approves_each_one() {
    let mut pair = legacy(json!({}));
    for _ in 0..2 {
        let id = pair.client.send("tools/call", json!({"name": "t", "arguments": dropping()}));
        let shown = answer(
            &mut pair.client,
            "result",
            json!({"action": "accept", "content": {"approve": true}}),
        );
        assert!(
            shown.contains("TAKE-A-SNAPSHOT") && shown.ends_with(r#"t {"sql":"DROP TABLE a"}"#),
            "{shown}"
        );
        pair.server.respond(&pair.server.next(), OK);
        assert!(pair.client.response(id).text().ends_with("ok"));
    }
}

#[test]
fn anything_but_approval_keeps_the_call_from_running() {
    let mut pair = legacy(json!({"form": {}}));
    for (key, value) in [
        ("result", json!({"action": "decline"})),
        ("result", json!({"action": "cancel"})),
        ("result", json!({"action": "accept", "content": {"approve": false}})),
        ("result", json!({"action": "accept"})),
        ("result", json!({"action": "accept", "content": {}})),
        ("result", json!({"action": "accept", "content": {"approve": null}})),
        ("result", json!({"action": "accept", "content": {"approve": "false"}})),
        ("result", json!({"action": "decline", "content": {"approve": true}})),
        ("result", json!({})),
        ("error", json!({"code": -32601, "message": "no"})),
    ] {
        let id = pair.client.send("tools/call", json!({"name": "t", "arguments": dropping()}));
        answer(&mut pair.client, key, value);
        assert!(stopped(&pair.client.response(id)).contains("TAKE-A-SNAPSHOT"));
    }
    assert_nothing_ran(&mut pair);
}

#[test]
fn a_form_that_comes_back_with_its_defaults_is_no_approval() {
    let mut pair = legacy(json!({}));
    let id = pair.client.send("tools/call", json!({"name": "t", "arguments": dropping()}));
    let question = pair.client.message("elicitation/create").json;
    let fields = question["params"]["requestedSchema"]["properties"].as_object().unwrap();
    let defaults: Value =
        fields.iter().map(|(name, own)| (name.clone(), own["default"].clone())).collect();
    let result = json!({"action": "accept", "content": defaults});
    pair.client.write_line(json!({"jsonrpc": "2.0", "id": question["id"], "result": result}));
    stopped(&pair.client.response(id));
    assert_nothing_ran(&mut pair);
}

#[test]
fn a_client_that_cannot_show_a_form_gets_a_deny() {
    for mut pair in [legacy(json!(null)), legacy(json!({"url": {}}))] {
        assert!(stopped(&pair.client.call("t", dropping())).contains("no way to ask"));
        assert_nothing_ran(&mut pair);
    }
}

struct Modern(Pair);

impl Modern {
    fn new(greeting: &str) -> Self {
        let project = project();
        let server = Server::new(&project, "s");
        server.answer("server/discover", greeting);
        let project = project.config(&server.entry());
        Self(Pair { client: project.serve(&[]), server, project })
    }

    /// `round` is the `input_required` that this call answers.
    fn send(&mut self, arguments: Value, round: Option<&Line>, action: &str) -> u64 {
        let mut params = json!({"name": "s/t", "arguments": arguments, "_meta": envelope(json!({"elicitation": {}}))});
        if let Some(result) = round.map(|round| &round.json["result"]) {
            let keys = result["inputRequests"].as_object().unwrap().keys();
            let answer = match action {
                "accept an empty form" => json!({"action": "accept", "content": {}}),
                _ => json!({"action": action, "content": {"approve": true}}),
            };
            params["inputResponses"] = keys.map(|key| (key.clone(), answer.clone())).collect();
            params["requestState"] = result["requestState"].clone();
        }
        self.0.client.send("tools/call", params)
    }

    #[track_caller]
    fn asked(&mut self, arguments: Value, round: Option<&Line>) -> Line {
        let id = self.send(arguments, round, "accept");
        let response = self.0.client.response(id);
        assert!(
            response.json["result"]["resultType"] == "input_required"
                && response.raw.contains("SNAPSHOT"),
            "{}",
            response.raw
        );
        response
    }
}

#[test]
fn a_modern_clients_approval_runs_that_one_call_once() {
    let mut modern = Modern::new("{}");
    let round = modern.asked(dropping(), None);
    modern.asked(json!({"sql": "DROP TABLE another"}), Some(&round));

    let id = modern.send(dropping(), Some(&round), "accept");
    let call = modern.0.server.next();
    assert_eq!(call.json["params"], json!({"name": "t", "arguments": dropping()}));
    modern.0.server.respond(&call, OK);
    assert!(modern.0.client.response(id).text().ends_with("ok"));

    for action in ["decline", "accept an empty form"] {
        let again = modern.asked(dropping(), Some(&round));
        let id = modern.send(dropping(), Some(&again), action);
        stopped(&modern.0.client.response(id));
    }
    assert_nothing_ran(&mut modern.0);
}

#[test]
fn the_servers_own_questions_need_no_second_approval() {
    let mut modern =
        Modern::new(r#"{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}"#);
    let ours = modern.asked(dropping(), None);
    let id = modern.send(dropping(), Some(&ours), "accept");
    let question = r#"{"resultType":"input_required","requestState":"s","inputRequests":{"q":{"method":"elicitation/create"}}}"#;
    modern.0.server.respond(&modern.0.server.next(), question);
    let theirs = modern.0.client.response(id);

    let id = modern.send(dropping(), Some(&theirs), "accept");
    let retry = modern.0.server.next();
    assert_eq!(retry.json["params"]["requestState"], "s");
    modern.0.server.respond(&retry, OK);
    modern.0.client.response(id);
    modern.asked(dropping(), Some(&theirs));
}

#[test]
fn an_approved_call_goes_on_after_a_legacy_servers_question() {
    let mut modern = Modern::new("{}");
    let ours = modern.asked(dropping(), None);
    let id = modern.send(dropping(), Some(&ours), "accept");
    let call = modern.0.server.next();
    modern.0.server.write_line(
        json!({"jsonrpc": "2.0", "id": 7, "method": "elicitation/create", "params": {}}),
    );
    let theirs = modern.0.client.response(id);

    let id = modern.send(dropping(), Some(&theirs), "accept");
    assert_eq!(modern.0.server.next().json["result"]["action"], "accept");
    modern.0.server.respond(&call, OK);
    assert!(modern.0.client.response(id).text().ends_with("ok"));
}
