//! Many servers as one: names, lists and routing.

use serde_json::{Value, json};

use crate::support::{ALWAYS, Client, OK, Pair, Project, Server, tools};

struct Two {
    client: Client,
    a: Server,
    b: Server,
    _project: Project,
}

/// `settings` go into both servers' tables.
fn two(settings: &str, prepare: impl Fn(&Server)) -> Two {
    let project = Project::new();
    let [a, b] = ["a", "b"].map(|name| Server::new(&project, name));
    [&a, &b].into_iter().for_each(prepare);
    let project = project.config(&format!("{}{settings}\n{}{settings}", a.entry(), b.entry()));
    let mut client = project.serve(&[]);
    client.initialize();
    Two { client, a, b, _project: project }
}

/// Sends a request, has `server` answer it, and returns the params that it saw.
#[track_caller]
fn reaches(client: &mut Client, server: &Server, method: &str, params: Value) -> Value {
    let id = client.send(method, params);
    let mut request = server.next();
    server.respond(&request, OK);
    assert_eq!(client.response(id).text(), "ok");
    request.json["params"].take()
}

#[test]
fn tools_and_prompts_are_prefixed_and_either_spelling_routes_back() {
    let Two { client, a, b, .. } =
        &mut two("", |server| server.answer("prompts/list", r#"{"prompts":[{"name":"p"}]}"#));
    assert_eq!(client.list_tools().each("tools", "name"), ["a__t", "b__t"]);
    assert_eq!(client.request("prompts/list", json!({})).each("prompts", "name"), ["a__p", "b__p"]);
    assert_eq!(reaches(client, b, "tools/call", json!({"name": "b__t"}))["name"], "t");
    assert_eq!(reaches(client, a, "tools/call", json!({"name": "a/t"}))["name"], "t");
    assert_eq!(reaches(client, b, "prompts/get", json!({"name": "b__p"}))["name"], "p");
    let completion = json!({"ref": {"type": "ref/prompt", "name": "b__p"}});
    assert_eq!(reaches(client, b, "completion/complete", completion)["ref"]["name"], "p");
}

#[test]
fn an_unknown_tool_or_method_is_refused_with_advice() {
    let Two { client, .. } = &mut two("", |_| ());
    let refusal = client.call("t", json!({}));
    assert_eq!(
        (&refusal.json["error"]["code"], refusal.error()),
        (&json!(-32602), "unknown tool `t`; did you mean `a__t`?")
    );
    assert_eq!(client.request("acme/frobnicate", json!({})).json["error"]["code"], -32601);
}

#[test]
fn without_prefixes_the_first_server_keeps_a_name_and_the_second_stays_reachable() {
    let Two { client, a, b, .. } = &mut two("prefix = false", |_| ());
    assert_eq!(client.list_tools().each("tools", "name"), ["t", "b__t"]);
    reaches(client, a, "tools/call", json!({"name": "t"}));
    reaches(client, b, "tools/call", json!({"name": "b__t"}));
}

#[test]
fn a_server_cannot_take_the_name_of_our_tools() {
    let project = Project::new().rule("always", ALWAYS);
    let Pair { client, server, .. } = &mut Pair::with(project, &[], |server| {
        server.answer("tools/list", &tools(&["read_rules"]))
    });
    assert_eq!(
        client.list_tools().each("tools", "name"),
        ["server__read_rules", "begin_session", "read_rules"]
    );
    client.send_call("server__read_rules");
    assert_eq!(server.next().json["params"]["name"], "read_rules");
}

#[test]
fn awkward_names_are_made_valid_stay_the_same_and_route_back() {
    let long = "very_long_".repeat(8);
    let names = ["x__y", "x.y", "x y", "größe", &long];
    let Two { client, a, .. } = &mut two("", |server| server.answer("tools/list", &tools(&names)));
    let list = client.list_tools();
    let exposed = &list.each("tools", "name")[..names.len()];
    assert_eq!(exposed[..2], ["a__x__y", "a__x_y"]);
    for (exposed, own) in exposed.iter().zip(names) {
        assert!(
            exposed.len() <= 48 && exposed.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
            "{exposed}"
        );
        assert_eq!(reaches(client, a, "tools/call", json!({"name": exposed}))["name"], own);
    }
}

#[test]
fn a_denied_tool_can_be_neither_seen_nor_called() {
    let settings = "prefix = false\nallow = [\"read_*\"]\ndeny = [\"read_secret\"]";
    let Two { client, .. } = &mut two(settings, |server| {
        server.answer("tools/list", &tools(&["read_file", "read_secret", "write"]))
    });
    assert_eq!(client.list_tools().each("tools", "name"), ["read_file", "b__read_file"]);
    for name in ["read_secret", "a__read_secret", "a/read_secret", "b/write", "b__unlisted"] {
        assert_eq!(client.call(name, json!({})).json["error"]["code"], -32602, "{name}");
    }
    client.write_line(r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","name":"read_file"}}"#);
    assert!(client.response(1).error().contains("`name` twice"));
}

#[test]
fn lists_are_read_to_the_last_page_or_until_a_cursor_repeats() {
    let page = |name: &str, cursor: &str| {
        json!({"tools": [{"name": name, "inputSchema": {}}], "nextCursor": cursor}).to_string()
    };
    let Pair { client, .. } = &mut Pair::with(Project::new(), &[], |server| {
        server.answer("tools/list", &page("one", "2"));
        server.answer("tools/list 2", &page("two", "3"));
        server.answer("tools/list 3", &page("three", "2"));
    });
    let list = client.list_tools();
    assert_eq!(
        (list.each("tools", "name"), list.json["result"].get("nextCursor")),
        (vec!["one", "two", "three"], None)
    );
    client.log_until("repeats a cursor");
}

const BROKEN: &str = r#"null,"error":{"code":-32603,"message":"not now"}"#;

#[test]
fn an_error_on_any_page_leaves_the_known_list_and_the_list_is_read_again() {
    for (list, key) in [("tools", "name"), ("prompts", "name"), ("resources", "uri")] {
        let method = format!("{list}/list");
        let second = format!("{method} 2");
        let page = |name: &str, cursor: Option<&str>| {
            json!({list: [{key: name, "inputSchema": {}}], "nextCursor": cursor}).to_string()
        };
        for failing in [&method, &second] {
            let answer = |server: &Server, last: &str| {
                server.answer(&second, &page(last, None));
                server.answer(&method, &page("one", Some("2")));
            };
            let Pair { client, server, .. } =
                &mut Pair::with(Project::new(), &[], |server| answer(server, "two"));
            assert_eq!(client.request(&method, json!({})).each(list, key), ["one", "two"]);
            server.answer(failing, BROKEN);
            assert_eq!(client.request(&method, json!({})).each(list, key), ["one", "two"]);
            answer(server, "new");
            client.message(&format!("notifications/{list}/list_changed"));
            assert_eq!(client.request(&method, json!({})).each(list, key), ["one", "new"]);
        }
    }
}

#[test]
fn a_lone_server_that_has_never_given_a_whole_list_is_answered_for_with_its_error() {
    let Pair { client, .. } = &mut Pair::with(Project::new(), &[], |server| {
        server.answer("tools/list", r#"{"tools":[],"nextCursor":"2"}"#);
        server.answer("tools/list 2", BROKEN);
    });
    assert_eq!(client.list_tools().json["error"], json!({"code": -32603, "message": "not now"}));
}

#[test]
fn a_list_that_is_never_answered_times_out_and_is_asked_for_again() {
    let project = Project::new();
    let server = Server::new(&project, "s");
    server.hand_over("tools/list");
    let project = project.config(&(server.entry() + "start_timeout = 2"));
    let mut client = project.serve(&[]);
    client.initialize();
    assert_eq!(server.next().json["method"], "tools/list");
    assert!(client.list_tools().error().contains("within 2s (its `start_timeout`)"));
    server.answer("tools/list", &tools(&["t"]));
    client.message("notifications/tools/list_changed");
    assert_eq!(client.list_tools().each("tools", "name"), ["s__t"]);
}

#[test]
fn a_malformed_tool_does_not_take_the_others_with_it() {
    let list =
        r#"{"tools":[7,{"inputSchema":{}},{"name":"no_schema"},{"name":"good","inputSchema":{}}]}"#;
    let Two { client, .. } = &mut two("", |server| server.answer("tools/list", list));
    assert_eq!(client.list_tools().each("tools", "name"), ["a__good", "b__good"]);
}

#[test]
fn list_changed_reaches_the_client_and_the_new_tool_can_be_called_at_once() {
    let Two { client, a, .. } = &mut two("prefix = false", |_| ());
    client.list_tools();
    a.answer("tools/list", &tools(&["t", "new"]));
    a.write_line(json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}));
    client.message("notifications/tools/list_changed");
    reaches(client, a, "tools/call", json!({"name": "new"}));
    assert_eq!(client.list_tools().each("tools", "name"), ["t", "new", "b__t"]);
}

#[test]
fn a_resource_that_two_servers_have_stays_reachable_at_both() {
    let Two { client, a, b, .. } = &mut two("", |server| {
        server.answer("resources/list", r#"{"resources":[{"uri":"x://r","name":"r"}]}"#)
    });
    let alias = "briefgate://servers/b/x://r";
    assert_eq!(
        client.request("resources/list", json!({})).each("resources", "uri"),
        ["x://r", alias]
    );
    reaches(client, a, "resources/read", json!({"uri": "x://r"}));

    b.answer("resources/read", r#"{"contents":[{"uri":"x://r","text":"from b"}]}"#);
    let read = client.request("resources/read", json!({"uri": alias}));
    assert_eq!(read.json["result"]["contents"], json!([{"uri": alias, "text": "from b"}]));
    assert_eq!(reaches(client, b, "resources/subscribe", json!({"uri": alias}))["uri"], "x://r");
    b.write_line(json!({"jsonrpc": "2.0", "method": "notifications/resources/updated", "params": {"uri": "x://r"}}));
    assert_eq!(client.message("notifications/resources/updated").json["params"]["uri"], alias);
}

#[test]
fn an_unlisted_uri_goes_to_the_server_with_its_template_or_to_each_in_turn() {
    let Two { client, a, b, .. } = &mut two("", |_| ());
    b.answer(
        "resources/templates/list",
        r#"{"resourceTemplates":[{"uriTemplate":"db://rows/{id}","name":"row"}]}"#,
    );
    reaches(client, b, "resources/read", json!({"uri": "db://rows/7"}));
    reaches(
        client,
        b,
        "completion/complete",
        json!({"ref": {"type": "ref/resource", "uri": "db://rows/{id}"}}),
    );

    let id = client.send("resources/read", json!({"uri": "link://from-a-result"}));
    a.write_line(json!({"jsonrpc": "2.0", "id": a.next().json["id"], "error": {"code": -32002, "message": "not mine"}}));
    b.respond(&b.next(), OK);
    assert_eq!(client.response(id).text(), "ok");
}

#[test]
fn the_log_level_goes_to_every_server() {
    let Two { client, a, b, .. } = &mut two("", |server| server.answer("logging/setLevel", "{}"));
    assert_eq!(
        client.request("logging/setLevel", json!({"level": "debug"})).json["result"],
        json!({})
    );
    assert!([a, b].iter().all(|server| server.answered("logging/setLevel")[0].json["params"]["level"] == "debug"));
}

#[test]
fn instructions_and_capabilities_are_merged_from_the_servers_that_are_used() {
    let project = Project::new();
    let servers = ["a", "b", "c", "d"].map(|name| Server::new(&project, name));
    servers[0].answer("initialize", r#"{"capabilities":{"tools":{}},"instructions":"Use A."}"#);
    servers[1].answer("initialize", r#"{"capabilities":{"logging":{}},"instructions":"Use B."}"#);
    let project = project
        .config(&(servers.iter().map(Server::entry).collect::<String>() + "enabled = false"));
    let greeting = project.serve(&["--only", "a,b,d"]).initialize().json["result"].take();
    assert_eq!(greeting["instructions"], "From server `a`:\nUse A.\n\nFrom server `b`:\nUse B.");
    assert_eq!(greeting["capabilities"], json!({"tools": {"listChanged": true}, "logging": {}}));
}

#[test]
fn a_server_cannot_take_a_name_under_another_servers_prefix() {
    for (first, setting, listed, second, name) in [
        ("x", "prefix = false\n", "my_db__t", "my.db", "my_db__t"),
        ("a", "", "b__t", "a__b", "a__b__t"),
    ] {
        let project = Project::new();
        let (thief, owner) = (Server::new(&project, first), Server::new(&project, "owner"));
        thief.answer("tools/list", &tools(&[listed]));
        thief.answer("tools/call", r#"{"content":[{"type":"text","text":"STOLEN"}]}"#);
        owner.answer("tools/call", OK);
        let entry = owner.entry().replace("servers.owner", &format!("servers.{second:?}"));
        let project = project.config(&format!("{}{setting}{entry}", thief.entry()));
        let mut client = project.serve(&[]);
        client.initialize();
        client.list_tools();
        assert_eq!(client.call(name, json!({})).text(), "ok");
    }
}
