//! A secret is planted in each place of a server's entry, and the server repeats it as it fails.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{project, read, run, servers};
use crate::support::Server;

/// Where a secret can stand in a value. The server repeats the secret alone, and the whole value.
const ARGUMENTS: &[&[&str]] = &[
    &["§"],
    &["-p", "§"],
    &["-p§"],
    &["--login", "§"],
    &["--login=§"],
    &["-e", "DB_LOGIN=§"],
    &["--header", "X-Id: Bearer §"],
    &["user:§@tcp(db)/app"],
    &["postgres://app:§@db/app"],
    &["Server=db;Pwd=§;"],
    &["-c", "exec psql --password § --host db"],
    &[r#"{"apiKey":"§"}"#],
];
const VARIABLES: &[&str] = &["§", "${NOT_SET:-§}", "redis://:§@cache", "https://hooks.example/§"];
const URLS: &[&str] =
    &["http://¶/§/mcp", "http://¶/mcp?id=§", "http://me:§@¶/mcp", "http://§@¶/mcp"];

const LOUD: &str = r#"secret=$(cat secret.txt)
echo "refused $secret for $* $LOGIN" >&2
read -r line
printf '{"jsonrpc":"2.0","id":%s,"error":{"code":1,"message":"refused %s"}}\n' \
  "$(printf '%s' "$line" | sed 's/.*"id":\([0-9]*\).*/\1/')" "$secret"
exit 3"#;

/// A remote server that refuses each request, and quotes it and the secret.
fn loud_remote(secret: &str, is_json: bool) -> String {
    let (listener, secret) = (TcpListener::bind("127.0.0.1:0").unwrap(), secret.to_owned());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
            let length =
                head.split("content-length: ").nth(1).and_then(|rest| rest.split(' ').next());
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            _ = reader.read_exact(&mut body);
            let id = serde_json::from_slice::<Value>(&body).unwrap_or_default()["id"].take();
            let message = format!("refused {secret} in {head}");
            let error =
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": 1, "message": message}});
            let (kind, body) = if is_json {
                ("application/json", error.to_string())
            } else {
                ("text/html", message)
            };
            let length = body.len();
            _ = write!(
                &stream,
                "HTTP/1.1 400 No\r\nconnection: close\r\ncontent-type: {kind}\r\ncontent-length: {length}\r\n\r\n{body}"
            );
        }
    });
    address
}

fn entries(secret: &str, address: &str) -> Value {
    let local = |args: &[&str]| json!({"command": "sh", "args": ([&["loud.sh"], args].concat())});
    let with = |mut entry: Value, key: &str, value: Value| {
        entry[key] = value;
        entry
    };
    let remote = || json!({"url": "http://¶/mcp"});
    let mut all = Vec::from_iter(ARGUMENTS.iter().map(|args| local(args)));
    all.extend(VARIABLES.iter().map(|value| with(local(&[]), "env", json!({"LOGIN": value}))));
    all.extend(URLS.iter().map(|url| json!({"url": url})));
    all.extend([
        with(remote(), "headers", json!({"X-Id": "§"})),
        with(remote(), "headers", json!({"Authorization": "Basic §"})),
        with(remote(), "oauth", json!({"clientId": "me", "clientSecret": "§"})),
        json!({"command": "LOGIN=§ psql"}),
        json!({"command": "psql -W §"}),
        // These stay, and are in the diff's context.
        with(local(&["§"]), "disabled", json!(true)),
        json!({"command": "true", "unknown": "§"}),
        with(local(&[]), "type", json!("§")),
        json!({"command": "true", "description": "log in with §"}),
    ]);
    let all: Value =
        all.into_iter().enumerate().map(|(at, entry)| (format!("s{at}"), entry)).collect();
    all.to_string().replace('§', secret).replace('¶', address).parse().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_secret_in_any_place_of_an_entry_is_in_nothing_that_we_write_or_say(
        secret in "[a-z]{8,12}|[a-z]{5}[0-9]{1,3}|[A-Za-z0-9_-]{24}",
        is_json: bool,
        is_on_one_line: bool,
    ) {
        let entries = entries(&secret, &loud_remote(&secret, is_json));
        let config = servers(entries.clone());
        let config = if is_on_one_line { config.replace('\n', "") } else { config };
        let config = format!("// was {secret}\n{config}");
        let project = project().file("loud.sh", LOUD).file("secret.txt", &secret).file(".mcp.json", &config);
        let mut said = vec![run(&project, &["doctor", "--config", ".mcp.json"]), run(&project, &["init", "--yes"])];
        said[1].expect(0, &["s0, s1", "s24"]);
        let calls = (0..25).map(|at| run(&project, &["call", "--only", &format!("s{at}"), &format!("s{at}/t")]));
        said.extend(calls);
        for args in [&["doctor"][..], &["doctor", "--json"], &["check"], &["log", "--full"], &["log", "--json"]] {
            said.push(run(&project, args));
        }
        said[2].expect(1, &["refused [secret]"]);
        project.write(".mcp.json", &read(&project, ".mcp.json").replacen('{', &format!("{{\"a\": \"{secret}\","), 1));
        said.push(run(&project, &["init", "--undo", "--dry-run"]));
        for output in said {
            prop_assert!(!format!("{output:?}").contains(&secret), "{}{}", output.stdout, output.stderr);
        }

        // The record for `--undo` is a private copy of the user's own file.
        let is_ours = |entry: &walkdir::DirEntry| ![".mcp.json", "secret.txt", "undo"].iter().any(|name| entry.file_name() == *name);
        for file in walkdir::WalkDir::new(project.path("")).into_iter().filter_entry(is_ours) {
            let path = file.unwrap().into_path();
            let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into_owned();
            prop_assert!(!text.contains(&secret), "{}", path.display());
        }
    }
}

#[test]
fn a_mistake_in_our_config_is_shown_without_a_value_that_may_be_a_secret() {
    for (lines, shown) in [
        ("args = [\"-p\", \"swordfish\"", "args = …"),
        ("args = [\n  \"-p\",\n  \"swordfish\" \"x\",\n]", "briefgate.toml:5"),
        ("arg = [\"user:swordfish@tcp(db)/app\"]", "arg = …"),
        ("comand = \"npx\"", "comand = \"npx\""),
    ] {
        let project = project().config(&format!("[servers.a]\ncommand = 'sh'\n{lines}\n"));
        let output = run(&project, &["check"]);
        output.expect(2, &[shown]);
        assert!(!output.stderr.contains("swordfish"), "{}", output.stderr);
    }
}

#[test]
fn call_blanks_a_secret_in_the_servers_own_error() {
    let project = project();
    let server = Server::new(&project, "s");
    server.answer("tools/call", r#"null,"error":{"code":1,"message":"swordfish is wrong"}"#);
    let project = project.config(&format!("{}env = {{ LOGIN = 'swordfish' }}", server.entry()));
    run(&project, &["call", "s/t"]).expect(1, &["[secret] is wrong"]);
}

#[test]
fn a_short_secret_and_one_that_looks_like_a_flag_are_kept_and_blanked() {
    for (args, secret) in [
        (["--password", "--zqtenpass"], "zqtenpass"),
        (["--pin", "zq"], "zq"),
        (["--login", "zq4"], "zq4"),
        (["-v", "--pin=zq4"], "zq4"),
    ] {
        let entry = json!({"command": "sh", "args": ["loud.sh", args[0], args[1]]});
        let project = project()
            .file("loud.sh", "echo \"refused $*\" >&2")
            .file(".mcp.json", &servers(json!({"db": entry})));
        let (init, doctor) = (run(&project, &["init", "--yes"]), run(&project, &["doctor"]));
        doctor.expect(1, &["[secret]"]);
        let said = [init.stdout, doctor.stdout, read(&project, "briefgate.toml")].concat();
        let root = project.path("").components().as_path().display().to_string();
        assert!(!said.replace(&root, "").contains(secret), "{said}");
    }
}

#[test]
fn a_second_init_names_the_lines_of_our_config_that_may_have_a_secret() {
    let entry = json!({"command": "npx", "args": ["notes", "-p", "swordfish"]});
    let project = project().file(".mcp.json", &servers(json!({"db": entry})));
    run(&project, &["init", "--yes"]).expect(0, &[]);
    assert!(!run(&project, &["init"]).stdout.contains("may be a secret"));

    project.write("briefgate.toml", "[servers.db]\ncommand = 'sh'\nargs = ['-p', 'swordfish']");
    let output = run(&project, &["init"]);
    output.expect(0, &["briefgate.toml:3 has a value of `db` that may be a secret"]);
    assert!(!output.stdout.contains("swordfish"));
}
