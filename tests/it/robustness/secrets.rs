//! A canary goes wherever a secret can, and must come out nowhere.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::holds::HOLD;
use crate::support::{ALWAYS, Client, Line, OK, Output, Project, Server};

const CANARY: &str = "ghp_Canary7Zq4Xw9Lm2Vb8Rt5Yk3Nd6Hs1Jf0Pc";

#[track_caller]
fn assert_clean(place: &str, text: &str) {
    let canary = CANARY[4..20].to_lowercase();
    assert!(!text.to_lowercase().contains(&canary), "the canary is in {place}:\n{text}");
}

/// Servers that get the canary in each way that the config has, and repeat it as they fail.
fn config(scripted: &Server) -> String {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    format!(
        r#"{}env = {{ KEY = "${{CANARY}}" }}
        [servers.loud]
        command = "sh"
        args = ["-c", "echo $0 $API_TOKEN; echo $0 $API_TOKEN >&2", "${{CANARY}}"]
        env = {{ API_TOKEN = "{CANARY}" }}
        [servers.gone]
        url = "http://{closed}/${{CANARY}}?key=${{CANARY}}"
        headers = {{ Authorization = "Bearer {CANARY}" }}"#,
        scripted.entry()
    )
}

/// All that the page can fetch.
fn page_data(mut ui: Command) -> String {
    let mut ui = ui.stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(ui.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (address, query) = line.split_once("http://").unwrap().1.split_once('/').unwrap();
    let get = |path: &str| {
        let mut socket = TcpStream::connect(address).unwrap();
        write!(socket, "GET /api/{path}{query} HTTP/1.0\r\nhost: {address}\r\n\r\n").unwrap();
        std::io::read_to_string(socket).unwrap().split_once("\r\n\r\n").unwrap().1.to_owned()
    };
    let data = ["project", "calls", "conversations", "costs", "rules", "servers"].map(get).concat();
    ui.kill().unwrap();
    ui.wait().unwrap();
    data
}

fn refusal() -> String {
    format!(r#"null,"error":{{"code":1,"message":"the key {CANARY} has expired"}}"#)
}

#[test]
fn a_secret_in_the_config_or_in_a_call_reaches_no_log_error_page_or_stored_file() {
    let project = Project::new().rule("always", ALWAYS).rule("hold", HOLD);
    let server = Server::new(&project, "s");
    server.answer("prompts/list", &refusal());
    server.answer("tools/call", OK);
    let project = project.config(&config(&server));
    let command = |args: &[&str]| {
        let mut command = project.command(args);
        command.env("CANARY", CANARY);
        command
    };
    let arguments = json!({"sql": format!("DROP {CANARY}"), "password": CANARY, "note": [CANARY]});

    let mut client = Client::spawn(&mut command(&["serve"]));
    let mut answers: Vec<Line> = vec![client.initialize(), client.list_tools()];
    answers.push(client.request("prompts/list", json!({})));
    answers.push(client.call("s/t", json!({"token": CANARY, "note": CANARY})));
    for tool in ["s/t", "loud/t", "gone/t", "missing"] {
        answers.push(client.call(tool, arguments.clone()));
    }
    answers.push(client.call("begin_session", json!({"task": format!("use {CANARY}")})));
    client.write_line(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"x","params":{CANARY}}}"#));
    answers.push(client.response(1));
    let answers: String = answers.iter().map(|line| line.raw.as_str()).collect();
    assert!(answers.contains("[secret]") && answers.contains("cannot be reached"), "{answers}");
    assert_clean("an answer", &answers);
    project.write(".briefgate/rules/last.md", "Text.");
    let log = client.log_until("reloaded");
    assert!(log.contains("the key [secret] has expired"), "{log}");
    assert_clean("the log", &log);
    client.close_stdin();
    assert_eq!(client.exit_code(), Some(0));

    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": format!("login {CANARY}")}});
    assert_clean("the hook's answer", &project.hook("claude", &event).to_string());
    let arguments = arguments.to_string();
    for args in [
        &["check"][..],
        &["explain", "s/t", &arguments, "--json"],
        &["call", "gone/t"],
        &["doctor"],
        &["log", "--full"],
        &["log", "--json"],
    ] {
        let output = Output::of(&mut command(args));
        assert!(output.code < 2, "{output:?}");
        assert_clean(args[0], &(output.stdout + &output.stderr));
    }

    let page = page_data(command(&["ui", "--no-open"]));
    assert!(page.contains("TAKE-A-SNAPSHOT") && page.contains("cannot be reached"), "{page}");
    assert_clean("the page", &page);

    let stored = walkdir::WalkDir::new(project.path(".home")).into_iter().map(Result::unwrap);
    let stored: Vec<_> = stored.filter(|entry| entry.file_type().is_file()).collect();
    for name in ["conversations.sqlite3", "journal.sqlite3"] {
        assert!(stored.iter().any(|file| file.file_name() == name));
    }
    for file in stored {
        let bytes = std::fs::read(file.path()).unwrap();
        assert_clean(file.path().to_str().unwrap(), &String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_secret_in_a_servers_refusal_to_start_is_blanked_out() {
    let project = Project::new();
    let server = Server::new(&project, "s");
    server.answer("initialize", &refusal());
    server.answer("server/discover", &refusal());
    let project = project.config(&format!("{}env = {{ API_TOKEN = '{CANARY}' }}", server.entry()));
    let output = project.run(&["call", "s/t"]);
    output.expect(1, &["the key [secret] has expired"]);
    assert_clean("the error", &output.stderr);
}
