//! The briefing must reach the model in every client, and no client may reject the result.

use serde_json::{Value, json};

use crate::support::{ALWAYS, OK, Pair, Project, Server};

fn with_schema(schema: Value) -> Pair {
    let list = json!({"tools": [{"name": "t", "inputSchema": {"type": "object"}, "outputSchema": schema}]});
    Pair::with(Project::new().rule("always", ALWAYS), &[], |server| {
        server.answer("tools/list", &list.to_string())
    })
}

fn first_result(result: Value) -> Value {
    with_schema(json!({"type": "object"})).exchange(json!({"name": "t"}), &result.to_string()).json
        ["result"]
        .take()
}

fn text_result(text: &str) -> String {
    json!({"content": [{"type": "text", "text": text}]}).to_string()
}

#[test]
fn structured_content_gets_the_briefing_as_its_first_key() {
    let result = first_result(
        json!({"content": [{"type": "text", "text": "r"}], "structuredContent": {"a": 1}, "_meta": {"m": 2}}),
    );
    let briefing =
        result["content"][0]["text"].as_str().unwrap().strip_suffix("\n\n---\n\nr").unwrap();
    assert_eq!(
        result["structuredContent"].to_string(),
        json!({"briefing": briefing, "a": 1}).to_string()
    );
    assert_eq!(result["_meta"], json!({"m": 2}));
}

#[test]
fn every_block_survives_and_structured_content_is_never_created() {
    let image = json!({"type": "image", "data": "AA==", "mimeType": "image/png"});
    for blocks in [
        vec![],
        vec![image.clone()],
        vec![image, json!({"type": "hologram"}), json!({"type": "text", "text": "r"})],
    ] {
        let result = first_result(json!({"content": blocks}));
        let (first, rest) = result["content"].as_array().unwrap().split_first().unwrap();
        assert!(first["text"].as_str().unwrap().contains("ALWAYS-RULE"));
        assert_eq!((rest, result.get("structuredContent")), (&blocks[..], None));
    }
}

#[test]
fn the_key_in_a_result_is_the_one_that_the_schema_was_widened_with() {
    let mut pair = with_schema(
        json!({"type": "object", "properties": {"briefing": {"type": "number"}}, "additionalProperties": false}),
    );
    let properties =
        pair.client.list_tools().json["result"]["tools"][0]["outputSchema"]["properties"].take();
    assert_eq!(
        (&properties["briefing"]["type"], &properties["briefgate_briefing"]["type"]),
        (&json!("number"), &json!("string"))
    );
    let response = pair.exchange(json!({"name": "t"}), r#"{"content":[],"structuredContent":{}}"#);
    assert!(response.json["result"]["structuredContent"]["briefgate_briefing"].is_string());
}

#[test]
fn when_structured_content_is_no_object_the_briefing_comes_once_more() {
    let mut pair = with_schema(json!({"type": "array"}));
    let is_briefed = |_| {
        pair.exchange(json!({"name": "t"}), r#"{"content":[],"structuredContent":[1]}"#)
            .raw
            .contains("ALWAYS-RULE")
    };
    assert_eq!([1, 2, 3].map(is_briefed), [true, true, false]);
}

#[test]
fn a_result_that_the_client_would_cut_gets_the_index_and_the_next_gets_the_rules() {
    let mut pair = Pair::new(
        Project::new().rule("r", "---\nalways: true\ndescription: Short\n---\nWHOLE-TEXT"),
    );
    let large = "x".repeat(39_900);
    let first = pair.exchange(json!({"name": "t"}), &text_result(&large));
    assert!(
        first.text().contains("- r: Short")
            && !first.text().contains("WHOLE-TEXT")
            && first.text().ends_with(&large)
    );
    assert!(pair.call("t", json!({})).text().contains("WHOLE-TEXT"));
}

#[test]
fn the_size_of_a_result_is_counted_in_characters() {
    let response =
        with_schema(json!({})).exchange(json!({"name": "t"}), &text_result(&"字".repeat(30_000)));
    assert!(response.text().contains("## Rule: always"));
}

#[test]
fn claude_code_gets_the_index_with_a_tool_error_that_it_would_cut() {
    let project = Project::new().rule("always", ALWAYS);
    let server = Server::new(&project, "s");
    let mut client = server.behind(&project, &[]);
    client.initialize_as("claude-code", "2025-11-25");
    let error = json!({"content": [{"type": "text", "text": "x".repeat(9_900)}], "isError": true});
    let response =
        Pair { client, server, project }.exchange(json!({"name": "t"}), &error.to_string());
    assert!(response.text().contains("- always") && !response.text().contains("## Rule:"));
}

#[test]
fn a_call_from_a_codex_script_is_left_alone_and_the_conversation_stays_gated() {
    let mut pair = with_schema(json!({}));
    let meta = |call_id| json!({"callId": call_id, "threadId": "a"});
    assert_eq!(pair.exchange(json!({"name": "t", "_meta": meta("exec-1")}), OK).text(), "ok");
    let begin =
        json!({"name": "begin_session", "arguments": {"task": "work"}, "_meta": meta("exec-2")});
    assert!(pair.client.request("tools/call", begin).text().contains("ALWAYS-RULE"));
    assert!(
        pair.exchange(json!({"name": "t", "_meta": meta("call_3")}), OK)
            .text()
            .contains("ALWAYS-RULE")
    );
}

#[test]
fn geminis_own_argument_reaches_the_server_and_matches_no_rule() {
    let Pair { client, server, .. } = &mut Pair::new(
        Project::new().rule("r", "---\nwhen: { '*': 'true' }\n---\nWait for previous."),
    );
    let id =
        client.send("tools/call", json!({"name": "t", "arguments": {"wait_for_previous": true}}));
    let request = server.next();
    assert_eq!(request.json["params"]["arguments"]["wait_for_previous"], true);
    server.respond(&request, OK);
    assert!(!client.response(id).text().contains("Wait for previous."));
}

#[test]
fn instructions_announce_briefings_within_the_first_line_that_codex_shows() {
    let project = Project::new().rule("always", ALWAYS);
    let server = Server::new(&project, "s");
    server.answer(
        "initialize",
        r#"{"capabilities":{"tools":{}},"instructions":"The server's own."}"#,
    );
    let greeting = server.behind(&project, &[]).initialize().json["result"].take();
    let instructions = greeting["instructions"].as_str().unwrap();
    let first_line = instructions.lines().next().unwrap();
    assert!(
        first_line.len() <= 250
            && first_line.contains("[briefgate]")
            && first_line.contains("begin_session")
    );
    assert!(instructions.ends_with("\n\nThe server's own."));
    assert_eq!(
        greeting["capabilities"],
        json!({"tools": {"listChanged": true}, "resources": {"listChanged": true}})
    );

    project.write(".briefgate/rules/gate-instructions.md", "Replaced.");
    let introduction = first_line.split(" Call begin_session").next().unwrap();
    assert_eq!(
        server.behind(&project, &[]).initialize().json["result"]["instructions"],
        format!("{introduction} Replaced.\n\nThe server's own.")
    );
}
