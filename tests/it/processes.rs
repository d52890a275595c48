//! Servers are started once, restarted when they die, and never outlive us.

use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Client, OK, Pair, Project, Server, eventually};

/// Runs `script` in a shell that then becomes the scripted server.
fn entry_after(script: &str, server: &Server) -> String {
    let script = format!("{script}\nexec {}", server.command().join(" "));
    format!("[servers.s]\ncommand = \"sh\"\nargs = [\"-c\", {script:?}]\n")
}

fn is_alive(process: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", process]).output().unwrap().stdout;
    !matches!(state.trim_ascii_start().first(), None | Some(b'Z'))
}

/// Ends briefgate in the given way, with a server and a grandchild that ignore all but SIGKILL.
fn check_nothing_is_left(end: impl FnOnce(&mut Client), exit_code: Option<i32>) {
    let project = Project::new();
    let server = Server::new(&project, "s");
    let script = format!(
        "trap '' TERM INT HUP; sleep 600 & echo $$ $! >processes; {}; sleep 600",
        server.command().join(" ")
    );
    let mut client = project.serve(&["--", "sh", "-c", &script]);
    client.initialize();
    let processes = std::fs::read_to_string(project.path("processes")).unwrap();
    assert_eq!(processes.split_whitespace().filter(|process| is_alive(process)).count(), 2);

    end(&mut client);
    assert_eq!(client.exit_code(), exit_code);
    eventually("the server and its child are gone", || !processes.split_whitespace().any(is_alive));
}

#[test]
fn closing_stdin_ends_every_server_with_its_grandchildren() {
    check_nothing_is_left(Client::close_stdin, Some(0));
}

#[test]
fn a_signal_ends_every_server_with_its_grandchildren() {
    std::thread::scope(|scope| {
        for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
            scope.spawn(move || check_nothing_is_left(|client| client.signal(signal), Some(0)));
        }
    });
}

#[test]
fn killing_the_gateway_outright_ends_them_too() {
    check_nothing_is_left(|client| client.signal(Signal::KILL), None);
}

#[test]
fn a_server_is_asked_to_leave_by_its_stdin_first_and_then_by_sigterm() {
    let project = Project::new();
    let server = Server::new(&project, "s");
    let script = format!(
        "trap 'echo term >>events; exit' TERM; {}; echo stdin >>events; sleep 600 & wait",
        server.command().join(" ")
    );
    let mut client = project.serve(&["--", "sh", "-c", &script]);
    client.initialize();
    client.close_stdin();
    client.exit_code();
    assert_eq!(std::fs::read_to_string(project.path("events")).unwrap(), "stdin\nterm\n");
}

#[test]
fn a_call_in_flight_when_stdin_closes_is_still_answered() {
    let Pair { client, server, .. } = &mut Pair::new(Project::new());
    let id = client.send_call("t");
    let request = server.next();
    client.close_stdin();
    server.respond(&request, OK);
    assert_eq!(client.response(id).text(), "ok");
}

#[test]
fn many_first_requests_at_once_start_a_server_once() {
    let project = Project::new();
    let server = Server::new(&project, "s");
    let mut client = server.behind(&project, &[]);
    for starts in [1, 2] {
        let ids: Vec<u64> = (0..20).map(|_| client.send_call("t")).collect();
        ids.iter().for_each(|_| server.respond(&server.next(), OK));
        assert!(ids.into_iter().all(|id| client.response(id).text() == "ok"));
        assert_eq!(server.starts(), starts);
        server.die();
        client.log_until("ended (exit status: 3)");
    }
}

#[test]
fn a_server_that_dies_fails_its_call_with_the_reason_and_the_next_call_restarts_it() {
    let mut pair = Pair::configured(Project::new(), "");
    pair.server.answer("resources/subscribe", "{}");
    pair.client.request("resources/subscribe", json!({"uri": "x://r"}));
    let id = pair.client.send_call("s__t");
    pair.server.next();
    pair.server.die();
    let expected = "briefgate: server `s` ended (exit status: 3). Its stderr ended with:\nthe relay's last words";
    assert_eq!(pair.client.response(id).error(), expected);

    assert_eq!(pair.call("s__t", json!({})).text(), "ok");
    assert_eq!((pair.server.starts(), pair.server.answered("resources/subscribe").len()), (2, 2));
}

#[test]
fn a_death_is_noticed_while_a_grandchild_holds_the_pipes_open() {
    let project = Project::new();
    let server = Server::new(&project, "s");
    let project = project.config(&entry_after("sleep 600 &", &server));
    let mut client = project.serve(&[]);
    let id = client.send_call("s__t");
    server.next();
    server.die();
    assert!(client.response(id).error().contains("exit status: 3"));
}

#[test]
fn a_crash_loop_backs_off() {
    let project = Project::new();
    let mut client =
        project.serve(&["--", "sh", "-c", "echo >>starts; echo no database >&2; exit 7"]);
    client.initialize();
    let errors: Vec<String> =
        (0..12).map(|_| client.call("t", json!({})).error().to_owned()).collect();
    assert!(
        errors
            .iter()
            .all(|error| error.contains("exit status: 7") && error.contains("no database")),
        "{errors:#?}"
    );
    assert!(errors.iter().any(|error| error.contains("can be started again in")), "{errors:#?}");
    assert!(std::fs::read_to_string(project.path("starts")).unwrap().lines().count() < 9);
}

#[test]
fn a_missing_or_slow_server_keeps_no_other_from_being_listed_and_the_agent_is_told() {
    let project = Project::new();
    let [good, slow, mute] = ["good", "slow", "mute"].map(|name| Server::new(&project, name));
    slow.hand_over("initialize");
    mute.hand_over("tools/list");
    let missing = "[servers.missing]\ncommand = \"no-such-program\"\n";
    let project = project.config(&[missing, &slow.entry(), &mute.entry(), &good.entry()].concat());
    let mut client = project.serve(&[]);

    let instructions = client.initialize().json["result"]["instructions"].to_string();
    assert!(instructions.contains("server `slow` is still starting"), "{instructions}");
    assert!(instructions.contains("server `missing` cannot start: the command `no-such-program` was not found (briefgate.toml:2)"));
    assert_eq!(client.list_tools().each("tools", "name"), ["good__t"]);
    assert!(
        client.call("missing__t", json!({})).error().contains("`no-such-program` was not found")
    );

    slow.respond(&slow.next(), r#"{"capabilities":{"tools":{}}}"#);
    client.message("notifications/tools/list_changed");
    assert_eq!(client.list_tools().each("tools", "name"), ["slow__t", "good__t"]);
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    let project = Project::new().config("[limits]\nstart_timeout = \"50ms\"");
    project
        .run(&["call", "t", "--", "sleep", "600"])
        .expect(1, &["did not answer `initialize` within 50ms (limits.start_timeout)"]);
}

#[test]
fn a_servers_own_start_timeout_replaces_the_general_one() {
    let project = Project::new();
    let server = Server::new(&project, "s");
    server.answer("server/discover", "{}");
    let config = "start_timeout = 30\n[servers.mute]\ncommand = 'sleep'\nargs = ['600']\n\
        start_timeout = '70ms'\n[limits]\nstart_timeout = '1ms'";
    let project = project.config(&(entry_after("sleep 0.1", &server) + config));
    project.run(&["doctor"]).expect(1, &["within 70ms (its `start_timeout`)", "1 of 2 servers"]);
}

#[test]
fn a_client_that_lists_only_once_waits_for_a_slow_server_until_its_start_timeout() {
    let project = Project::new();
    let [good, slow] = ["good", "slow"].map(|name| Server::new(&project, name));
    slow.hand_over("initialize");
    let mute = "[servers.mute]\ncommand = 'sleep'\nargs = ['600']\nstart_timeout = 3\n";
    let project = project.config(&[mute, &slow.entry(), &good.entry()].concat());
    let mut client = project.serve(&[]);
    client.initialize_as("codex-mcp-client", "2025-06-18");
    let id = client.send("tools/list", json!({}));
    // This is the clock: any other client would have its list by now.
    client.log_until("server `mute` did not answer");
    slow.respond(&slow.next(), r#"{"capabilities":{"tools":{}}}"#);
    assert_eq!(client.response(id).each("tools", "name"), ["slow__t", "good__t"]);
}

#[test]
fn a_flood_on_stderr_blocks_nothing_and_is_not_kept() {
    let project = Project::new();
    let server = Server::new(&project, "s");
    // 100 MB with and without line breaks, before the server will say anything. Nobody reads our stderr.
    let flood = "yes noise | head -c 20000000 >&2; head -c 80000000 /dev/zero >&2";
    let project = project.config(&entry_after(flood, &server));
    let mut pair = Pair { client: project.serve(&[]), server, project };
    assert_eq!(pair.call("s__t", json!({})).text(), "ok");

    let id = pair.client.send_call("s__t");
    pair.server.next();
    pair.server.die();
    let error = pair.client.response(id).error().to_owned();
    assert!(error.chars().count() < 2200 && error.ends_with("the relay's last words"), "{error}");
    assert!(pair.client.log_until("prints too much").len() < 10_000);
}

#[test]
fn a_server_gets_its_own_env_and_cwd_and_no_other_servers_secrets() {
    let project = Project::new().file("work/.keep", "");
    let server = Server::new(&project, "s");
    let own = "cwd = \"work\"\nenv = { MINE = \"${OURS}-${UNSET:-x}\", PORT = 80 }\n";
    let other =
        "[servers.other]\ncommand = \"true\"\nenv = { A = \"${THEIRS}\", B = \"their-literal\" }";
    let project = project.config(&[&entry_after("env >env.txt", &server), own, other].concat());
    let variables = [
        ("OURS", "ours"),
        ("THEIRS", "their-secret"),
        ("HOME", "/home/x"),
        ("https_proxy", "p"),
        ("SSL_CERT_FILE", "c"),
    ];
    let mut client = Client::spawn(project.command(&["serve"]).envs(variables));
    client.send_call("s__t");
    server.next();

    let env = std::fs::read_to_string(project.path("work/env.txt")).unwrap();
    for line in
        ["MINE=ours-x", "PORT=80", "HOME=/home/x", "https_proxy=p", "SSL_CERT_FILE=c", "PATH="]
    {
        assert!(env.lines().any(|own| own.starts_with(line)), "no {line} in {env}");
    }
    assert!(!env.contains("their-"), "{env}");
}

#[test]
fn a_server_after_the_dashes_gets_all_of_our_environment() {
    let project = Project::new();
    let output = crate::support::Output::of(
        project
            .command(&["call", "t", "--", "sh", "-c", "echo $FROM_CLIENT >&2"])
            .env("FROM_CLIENT", "given"),
    );
    output.expect(1, &["given"]);
}

#[test]
fn a_secret_that_a_server_prints_reaches_neither_the_log_nor_the_error() {
    let config = "[servers.s]\ncommand = \"sh\"\nargs = [\"-c\", \"echo out $A; echo bad key $A $API_KEY >&2\"]\nenv = { A = \"${GIVEN}\", API_KEY = \"canary-two\" }";
    let project = Project::new().config(config);
    let mut client = Client::spawn(project.command(&["serve"]).env("GIVEN", "canary-one"));
    let seen = client.call("s__t", json!({})).raw + &client.log_until("Its stderr ended with");
    assert!(seen.contains("bad key [secret] [secret]") && !seen.contains("canary"), "{seen}");
}

#[test]
fn a_password_from_args_is_blanked_however_the_output_is_cut_or_escaped() {
    let script = r#"exec >&2
        printf 'a=%.8s' "$1"; sleep 0.1; printf '%s\n' "${1#????????}"
        printf '%01015d%s\n' 0 "$1"
        printf 'b=%s\n' "$2" 'pass%2Fcanary%22word' 'pass\/canary\"word'
        printf 'c=%s%02040d done\n' "$1" 0"#;
    let config = "[servers.s]\ncommand = 'sh'\nargs = ['s.sh', '${PASSWORD}', '${PEM}']";
    let project = Project::new().config(config).file("s.sh", script);
    let values = [("PASSWORD", "pass/canary\"word"), ("PEM", "first-canary\nsecond-canary")];
    let mut client = Client::spawn(project.command(&["serve"]).envs(values));
    let seen = client.call("s__t", json!({})).raw + &client.log_until("Its stderr ended with");
    assert!(seen.contains("a=[secret]\n") && seen.contains("0[secret]\n"), "{seen}");
    assert!(!["pass", "cana", "word"].iter().any(|part| seen.contains(part)), "{seen}");
}
