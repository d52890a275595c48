//! A server that `init` moves gets the environment that its client gave it, and no other's secrets.

use serde_json::{Value, json};

use super::{command, connect, project, read_json, read_toml, run, server, servers};
use crate::support::{Client, Output, Project};

/// A server that answers with its whole environment, on one line.
fn telling(env: Value) -> Value {
    json!({"command": "sh", "args": ["tell.sh"], "env": env})
}

fn with_teller() -> Project {
    project()
        .file("tell.sh", r#"exec sh server.sh "$(env | tr -cd 'A-Za-z0-9_=${}\n' | tr '\n' ' ')""#)
}

/// Starts the gateway with what its client has in the environment, and sets for it.
fn serve(project: &Project, given: &[(&str, &str)], set: &Value) -> Client {
    let mut command = command(project, &["serve"]);
    let set = set.as_object().into_iter().flatten().map(|(k, v)| (k, v.as_str().unwrap()));
    connect(command.envs(given.iter().copied()).envs(set))
}

fn environment(client: &mut Client, server: &str) -> String {
    format!(" {}", client.call(&format!("{server}__show"), json!({})).text())
}

#[test]
fn a_moved_server_inherits_what_its_client_had_but_not_what_was_set_for_another() {
    let config = json!({
        "aws": telling(json!({"AWS_PROFILE": "prod1234", "GITHUB_TOKEN": "canary"})),
        "k8s": telling(json!({"EXTRA": "${KUBECONFIG}", "OPTIONAL": "${NOT_SET}"})),
    });
    let project = with_teller().file(".mcp.json", &servers(config));
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let mut set = read_json(&project, ".mcp.json")["mcpServers"]["briefgate"]["env"].take();
    assert_eq!(set["BRIEFGATE_PASS_KUBECONFIG"], "${KUBECONFIG}");
    set["BRIEFGATE_PASS_KUBECONFIG"] = json!("staging");
    let given = [("KUBECONFIG", "staging"), ("AWS_PROFILE", "dev"), ("GITHUB_TOKEN", "users")];
    let mut client = serve(&project, &given, &set);

    let aws = environment(&mut client, "aws");
    for wanted in [" KUBECONFIG=staging ", " AWS_PROFILE=prod1234 ", " GITHUB_TOKEN=canary "] {
        assert!(aws.contains(wanted), "{wanted} in {aws}");
    }
    let k8s = environment(&mut client, "k8s");
    for wanted in
        [" EXTRA=staging ", " AWS_PROFILE=dev ", " GITHUB_TOKEN=users ", " OPTIONAL=${NOT_SET} "]
    {
        assert!(k8s.contains(wanted), "{wanted} in {k8s}");
    }
    assert!(!k8s.contains("canary") && !k8s.contains("prod1234"), "{k8s}");

    let from_a_shell = Output::of(command(&project, &["call", "aws/show"]).envs(given));
    from_a_shell.expect(0, &["KUBECONFIG=staging ", "AWS_PROFILE=prod1234 "]);
}

#[test]
fn what_codex_passes_for_one_server_reaches_no_other_even_one_that_claude_shares() {
    let codex = "[mcp_servers.a]\ncommand = 'sh'\nargs = ['tell.sh']\nenv_vars = ['TOKEN', 'DOCKER_HOST', 'TZ']\n\
        [mcp_servers.b]\ncommand = 'sh'\nargs = ['tell.sh']\n";
    let project = with_teller()
        .file(".codex/config.toml", codex)
        .file(".mcp.json", &servers(json!({"b": telling(json!({}))})));
    run(&project, &["init", "--yes"]).expect(0, &["(.codex/config.toml): a, b\n"]);
    let entry = read_toml(&project, ".codex/config.toml")["mcp_servers"]["briefgate"].take();
    let given = [("TOKEN", "canary"), ("DOCKER_HOST", "canary"), ("TZ", "UTC")];
    let mut client = serve(&project, &given, &entry["env"]);
    assert_eq!(environment(&mut client, "a").matches("=canary").count(), 2);
    let b = environment(&mut client, "b");
    assert!(b.contains(" TZ=UTC ") && !b.contains("canary"), "{b}");
}

#[test]
fn a_secret_that_an_earlier_entry_keeps_does_not_reach_a_server_that_moves_later() {
    let ours = json!({"command": "briefgate", "args": ["serve", "--only", "old"], "env": {"OLD_KEY": "canary"}});
    let project = with_teller()
        .config("[servers.old]\ncommand = 'sh'\nargs = ['tell.sh']\nenv = { KEY = '${OLD_KEY}' }\n")
        .file(".mcp.json", &servers(json!({"briefgate": ours, "new": telling(json!({}))})));
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let set = read_json(&project, ".mcp.json")["mcpServers"]["briefgate"]["env"].take();
    let mut client = serve(&project, &[("PGHOST", "there")], &set);
    let (old, new) = (environment(&mut client, "old"), environment(&mut client, "new"));
    assert!(old.contains(" KEY=canary ") && !old.contains("PGHOST"), "{old}");
    assert!(new.contains(" PGHOST=there ") && !new.contains("canary"), "{new}");
}

#[test]
fn a_clients_own_config_gives_a_server_what_that_client_would() {
    for (file, answer) in [(".mcp.json", "x mode key"), (".gemini/settings.json", "x mode none")] {
        let project = project().file(file, &servers(json!({"a": server("x")})));
        let mut call = command(&project, &["call", "a/show", "--config", file]);
        Output::of(call.env("MODE", "mode").env("KEY", "key")).expect(0, &[answer]);
    }
}

#[test]
fn a_gemini_script_with_variables_of_its_own_stays() {
    let script = json!({"command": "sh", "args": ["-c", "for f in *; do echo $f; done"]});
    let project = project().file(".gemini/settings.json", &servers(json!({"a": script})));
    run(&project, &["init", "--yes"]).expect(0, &["`a` stays", "may not be a variable"]);
}

#[test]
fn a_second_init_names_the_servers_that_lack_their_clients_environment() {
    let ours = json!({"command": "briefgate", "args": ["serve", "--only", "old,new,far"]});
    let config = "[servers]\nold.command = 'sh'\nothers.command = 'sh'\nfar.url = 'http://127.0.0.1:1'\n\
        new = { command = 'sh', inherit_env = false }";
    let project = project().config(config).file(".mcp.json", &servers(json!({"briefgate": ours})));
    run(&project, &["init", "--yes"]).expect(0, &["general ones: old; set `inherit_env`"]);
}

#[test]
fn a_variable_that_a_kept_value_lacks_is_named_with_the_clients_file() {
    let project =
        project().file(".mcp.json", &servers(json!({"db": server("me:canary@${NOT_SET}")})));
    run(&project, &["init", "--yes"]).expect(0, &["BRIEFGATE_DB_ARG"]);
    run(&project, &["doctor"]).expect(1, &["`NOT_SET` is not set, for the value at .mcp.json:"]);
}

#[test]
fn doctor_blames_the_environment_only_for_a_server_that_does_not_inherit_it() {
    for inherits in [false, true] {
        let project =
            project().config(&format!("[servers.a]\ncommand = 'false'\ninherit_env = {inherits}"));
        assert_eq!(run(&project, &["doctor"]).stdout.contains("few of your other"), !inherits);
    }
}
