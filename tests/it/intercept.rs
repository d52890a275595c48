//! The seven steps, and what does and does not count as a delivery.

use serde_json::json;

use crate::support::{ALWAYS, OK, Pair, Project, Server, unmarked};

const LIST_CHANGED: &str = "notifications/tools/list_changed";

fn home() -> Project {
    Project::new()
        .rule(
            "kitchen",
            "---\ndescription: Kitchen lights\n---\nThe kitchen dimmer must stay above 20%.",
        )
        .rule("entities", "---\nkeywords: [entities]\n---\nEntity ids are never renamed.")
        .rule("billing", "Refunds need a second signature.")
}

fn always() -> Pair {
    Pair::new(Project::new().rule("always", ALWAYS))
}

#[test]
fn a_gated_call_is_intercepted() {
    assert!(Pair::new(home()).call("t", json!({})).text().starts_with("[briefgate] "));
}

#[test]
fn keywords_come_from_the_name_and_the_arguments_and_rules_are_matched_by_them() {
    let by_name = Pair::new(home()).call("get_entities", json!({}));
    assert!(
        by_name.text().contains("never renamed") && !by_name.text().contains("dimmer"),
        "{}",
        by_name.text()
    );
    let by_argument = Pair::new(home()).call("t", json!({"target": {"id": "light.kitchen"}}));
    assert!(by_argument.text().contains("dimmer") && !by_argument.text().contains("never renamed"));
    assert!(!by_argument.text().contains("second signature"));
}

#[test]
fn the_real_tool_runs_with_its_arguments_and_its_result_comes_after_the_briefing() {
    let Pair { client, server, .. } = &mut Pair::new(home());
    let params = json!({"name": "t", "arguments": {"entity_id": "light.kitchen"}});
    let id = client.send("tools/call", params.clone());
    let request = server.next();
    assert_eq!(request.json["params"], params);
    server.respond(&request, r#"{"content":[{"type":"text","text":"brightness: 80"}]}"#);

    let response = client.response(id);
    let (briefing, result) = response.text().split_once("\n\n---\n\n").unwrap();
    assert!(
        briefing.contains("## Rule: kitchen (.briefgate/rules/kitchen.md)\nThe kitchen dimmer"),
        "{briefing}"
    );
    assert_eq!(result, "brightness: 80");
}

#[test]
fn the_conversation_is_ungated_afterwards_and_the_next_result_passes_byte_for_byte() {
    let mut pair = Pair::new(home());
    pair.call("t", json!({"id": "light.kitchen"}));
    let second = pair.call("t", json!({"id": "light.kitchen"}));
    assert_eq!(
        second.raw,
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{OK}}}"#, second.json["id"])
    );
}

#[test]
fn list_changed_is_sent_once_and_before_the_result() {
    let mut pair = Pair::new(home());
    pair.call("t", json!({}));
    assert_eq!(pair.client.passed_over.len(), 1);
    pair.client.message(LIST_CHANGED);
    assert!(pair.call("get_entities", json!({})).text().contains("never renamed"));
    assert!(pair.client.passed_over.is_empty());
}

#[test]
fn the_intercept_preamble_opens_the_briefing() {
    let mut pair = Pair::new(home().rule("gate-intercept-preamble", "House rules follow."));
    assert!(
        unmarked(pair.call("t", json!({"id": "light.kitchen"})).text())
            .starts_with("House rules follow.")
    );
}

#[test]
fn scopes_see_the_servers_name_and_the_arguments_decoded() {
    let rule = "---\ntools: [s/t]\nwhen: { q.sql: DROP }\n---\nSCOPED";
    let Pair { client, server, .. } = &mut Pair::configured(Project::new().rule("r", rule), "");
    client.write_line(r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__t","arguments":{"a":[{}],"\u0071":[{"sql":"DR\u004fP"}]}}}"#);
    server.respond(&server.next(), OK);
    assert!(client.response(1).text().contains("## Rule: r "));
}

#[test]
fn protocol_error_leaves_the_conversation_gated() {
    let mut pair = always();
    let id = pair.client.send_call("t");
    let error = r#""error":{"code":-32099,"message":"no","data":{"n":1.0}}}"#;
    pair.server
        .write_line(format!(r#"{{"jsonrpc":"2.0","id":{},{error}"#, pair.server.next().json["id"]));
    assert_eq!(pair.client.response(id).raw, format!(r#"{{"jsonrpc":"2.0","id":{id},{error}"#));
    assert!(pair.client.passed_over.is_empty());
    assert!(pair.call("t", json!({})).text().contains("ALWAYS-RULE"));
}

#[test]
fn cancellation_leaves_the_conversation_gated() {
    let mut pair = always();
    let id = pair.client.send_call("t");
    let request = pair.server.next();
    pair.client.notify("notifications/cancelled", json!({"requestId": id}));
    assert_eq!(pair.server.next().json["method"], "notifications/cancelled");
    pair.server.respond(&request, OK);
    assert!(pair.call("t", json!({})).text().contains("ALWAYS-RULE"));
}

#[test]
fn cancelling_a_finished_call_undoes_nothing() {
    let mut pair = always();
    let id = pair.call("t", json!({})).json["id"].clone();
    pair.client.notify("notifications/cancelled", json!({"requestId": id}));
    assert_eq!(pair.call("t", json!({})).text(), "ok");
}

#[test]
fn a_task_handle_or_a_request_for_input_leaves_the_conversation_gated() {
    let mut pair = always();
    for result in [r#"{"task":{"taskId":"1"}}"#, r#"{"resultType":"input_required"}"#] {
        assert_eq!(pair.exchange(json!({"name": "t"}), result).json["result"].to_string(), result);
    }
    assert!(pair.call("t", json!({})).text().contains("ALWAYS-RULE"));
}

#[test]
fn a_tool_error_is_briefed_and_stays_an_error() {
    let response = always().exchange(
        json!({"name": "t"}),
        r#"{"content":[{"type":"text","text":"no"}],"isError":true}"#,
    );
    assert!(response.text().contains("ALWAYS-RULE") && response.json["result"]["isError"] == true);
}

#[test]
fn parallel_first_calls_all_run_and_each_rule_is_delivered_once() {
    let Pair { client, server, .. } = &mut always();
    let ids: Vec<u64> = (0..8).map(|_| client.send_call("t")).collect();
    let requests: Vec<_> = ids.iter().map(|_| server.next()).collect();
    requests.iter().rev().for_each(|request| server.respond(request, OK));
    let texts: Vec<String> = ids.iter().map(|&id| client.response(id).text().to_owned()).collect();
    assert_eq!(texts.iter().filter(|text| text.contains("ALWAYS-RULE")).count(), 1);
    assert_eq!(texts.iter().filter(|text| *text == "ok").count(), 7);
}

#[test]
fn conversations_named_in_meta_are_briefed_apart() {
    let mut pair = always();
    let mut is_briefed =
        |meta| pair.exchange(json!({"name": "t", "_meta": meta}), OK).text() != "ok";
    assert!(is_briefed(json!({"briefgate/conversation": "a"})));
    assert!(is_briefed(json!({"briefgate/conversation": "b"})));
    assert!(!is_briefed(json!({"briefgate/conversation": "a"})));
    assert!(is_briefed(json!({"threadId": "t", "windowId": "t:0"})));
    assert!(is_briefed(json!({"threadId": "t", "windowId": "t:1"})), "Codex compacted its context");
    assert!(is_briefed(json!({})));
}

#[test]
fn an_idle_conversation_is_gated_again() {
    let mut pair =
        Pair::new(Project::new().rule("always", ALWAYS).config("[gate]\nidle = \"1ns\""));
    assert!((0..2).all(|_| pair.call("t", json!({})).text().contains("ALWAYS-RULE")));
}

#[test]
fn past_the_limit_the_longest_idle_conversation_is_briefed_again() {
    let mut pair =
        Pair::new(Project::new().rule("always", ALWAYS).config("[limits]\nconversations = 2"));
    let is_briefed = |name| {
        pair.exchange(json!({"name": "t", "_meta": {"briefgate/conversation": name}}), OK).text()
            != "ok"
    };
    assert_eq!(
        ["a", "b", "a", "c", "a", "b"].map(is_briefed),
        [true, true, false, true, false, true]
    );
}

#[test]
fn with_no_rules_or_no_gate_it_is_a_plain_gateway() {
    let with_rules = || Project::new().rule("always", ALWAYS);
    for (project, flags) in [
        (Project::new(), &[][..]),
        (with_rules(), &["--no-gate"]),
        (with_rules().config("[gate]\nenabled = false"), &[]),
    ] {
        let mut pair = Pair::with(project, flags, |_| ());
        assert_eq!(pair.client.list_tools().each("tools", "name"), ["t"]);
        assert_eq!(pair.call("t", json!({})).text(), "ok");
        assert!(pair.client.passed_over.is_empty());
    }
}

#[test]
fn a_server_with_brief_off_is_left_alone() {
    let mut pair = Pair::configured(Project::new().rule("always", ALWAYS), "brief = false");
    assert_eq!(pair.call("s__t", json!({})).text(), "ok");
}

#[test]
fn hidden_tools_are_listed_once_the_gate_is_left_and_are_served_before() {
    let mut pair = Pair::new(home().config("[gate]\nhide_tools = true"));
    assert_eq!(pair.client.list_tools().each("tools", "name"), ["begin_session", "read_rules"]);
    assert!(pair.call("t", json!({})).text().ends_with("\n\n---\n\nok"));
    pair.client.message(LIST_CHANGED);
    assert_eq!(
        pair.client.list_tools().each("tools", "name"),
        ["t", "begin_session", "read_rules"]
    );
}

#[test]
fn tools_are_not_hidden_from_a_client_that_never_lists_again() {
    let project = home().config("[gate]\nhide_tools = true");
    let server = Server::new(&project, "s");
    let mut client = server.behind(&project, &[]);
    client.initialize_as("codex-mcp-client", "2025-06-18");
    assert_eq!(client.list_tools().each("tools", "name"), ["t", "begin_session", "read_rules"]);
    client.log_until("`hide_tools` is ignored");
}
