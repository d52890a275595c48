//! Rules from a git URL, with real repositories on this machine.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::support::{ALWAYS, OK, Output, Pair, Project, Server, unmarked};

/// The repository that a team keeps its rules in.
struct Origin(Project);

impl Origin {
    fn new(files: &[(&str, &str)]) -> Self {
        Self::with_hash("sha1", files)
    }

    fn with_hash(hash: &str, files: &[(&str, &str)]) -> Self {
        let origin = Self(Project::new().file("team/.keep", ""));
        origin.git(&["init", "--initial-branch=main", "--object-format", hash]);
        origin.commit(files);
        origin
    }

    fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args);
        let output = Output::of(git.current_dir(self.0.path("team")));
        output.expect(0, &[]);
        output.stdout.trim().to_owned()
    }

    fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.0.write(&format!("team/{path}"), text));
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message=Rules"]);
    }

    fn url(&self, ending: &str) -> String {
        format!("file://{}{ending}", self.0.path("team").display())
    }
}

/// A web server with a repository that only `me` may read, at `/team/.git`.
struct Host {
    address: String,
    /// One for each request.
    visits: Receiver<()>,
    _origin: Origin,
}

impl Host {
    fn new(password: &str) -> Self {
        let origin = Origin::new(&[("a.md", ALWAYS)]);
        origin.git(&["update-server-info"]);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, folder) = (listener.local_addr().unwrap().to_string(), origin.0.path(""));
        let credentials = BASE64_STANDARD.encode(format!("me:{password}"));
        let (visited, visits) = mpsc::channel();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                _ = visited.send(());
                let Some(path) = head.first().and_then(|own| own.split([' ', '?']).nth(1)) else {
                    continue;
                };
                let (status, body) = match std::fs::read(folder.join(&path[1..])) {
                    _ if !head.iter().any(|line| line.ends_with(&credentials)) => {
                        ("401 No\r\nWWW-Authenticate: Basic realm=\"r\"", Vec::new())
                    }
                    Ok(body) => ("200 OK", body),
                    Err(_) => ("404 No", Vec::new()),
                };
                let length = body.len();
                _ = write!(
                    stream,
                    "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
                );
                _ = stream.write_all(&body);
            }
        });
        Self { address, visits, _origin: origin }
    }

    /// Since this was last asked.
    fn was_visited(&self) -> bool {
        self.visits.try_iter().count() > 0
    }
}

/// Runs a command with these variables, and with none of the user's own settings for git.
fn run_with(project: &Project, args: &[&str], variables: &[(&str, &str)]) -> Output {
    let mut command = project.command(args);
    command.env("no_proxy", "*").env("GIT_CONFIG_GLOBAL", project.path("gitconfig"));
    command
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env_remove("GIT_ASKPASS")
        .env_remove("BRIEFGATE_GIT_HOSTS");
    Output::of(command.envs(variables.iter().copied()))
}

fn names(project: &Project, url: &str) -> Vec<String> {
    let rules = project.run(&["check", "--json", "--rules", url]).json()["rules"].take();
    rules.as_array().unwrap().iter().map(|rule| rule["name"].as_str().unwrap().to_owned()).collect()
}

fn serve(project: Project, url: &str) -> Pair {
    Pair::with(project, &["--rules", url], |_| ())
}

#[test]
fn a_url_may_name_a_branch_tag_or_commit_and_a_folder() {
    let origin = Origin::new(&[("a.md", "A."), ("db/b.md", "B.")]);
    origin.git(&["tag", "--annotate", "v1", "--message=First"]);
    let first = origin.git(&["rev-parse", "HEAD"]);
    origin.commit(&[("db/c.md", "C.")]);
    let project = Project::new();
    for (ending, expected) in [
        ("", &["a", "db/b", "db/c"][..]),
        ("#:db", &["b", "c"]),
        ("#main:db/c.md", &["c"]),
        ("#v1", &["a", "db/b"]),
        (&format!("#{first}:db/"), &["b"]),
    ] {
        assert_eq!(names(&project, &origin.url(ending)), expected, "{ending}");
    }
}

#[test]
fn the_first_call_is_briefed_from_a_configured_url_and_a_skills_files_open() {
    let skill = [("pdf/SKILL.md", "See forms.md."), ("pdf/forms.md", "FORMS")];
    let origin = Origin::new(&[("AGENTS.md", "ALWAYS-RULE"), skill[0], skill[1]]);
    let rules = format!("\n[rules]\npaths = [{:?}]", origin.url(""));
    let mut pair = Pair::configured(Project::new(), &rules);
    assert!(pair.call("s__t", json!({})).text().contains("/team/AGENTS.md)\nALWAYS-RULE"));
    assert_eq!(
        unmarked(pair.client.call("read_rules", json!({"names": ["pdf/forms.md"]})).text()),
        "FORMS"
    );

    let source = pair.project.run(&["check", "--json"]).json()["rules"][0]["source"].take();
    let text = std::fs::read_to_string(pair.project.path(source.as_str().unwrap()));
    assert_eq!(text.unwrap(), "ALWAYS-RULE");
}

#[test]
fn a_gateway_refreshes_its_copy_and_follows_one_that_another_process_refreshed() {
    let (origin, project) = (Origin::new(&[("rules/a.md", "A.")]), Project::new());
    let url = origin.url("#:rules");
    assert_eq!(names(&project, &url), ["a"]);
    origin.commit(&[("rules/b.md", "B.")]);
    let mut pair = serve(project, &url);
    pair.client.log_until("reloaded 2 rules");
    pair.call("t", json!({}));

    origin.commit(&[("rules/c.md", ALWAYS)]);
    assert_eq!(names(&pair.project, &url), ["a", "b", "c"]);
    pair.client.log_until("reloaded 3 rules");
    assert!(pair.call("t", json!({})).text().contains("ALWAYS-RULE"));
}

#[test]
fn offline_the_last_copy_serves() {
    let (origin, project) = (Origin::new(&[("a.md", ALWAYS)]), Project::new());
    let url = origin.url("");
    assert_eq!(names(&project, &url), ["a"]);
    drop(origin);
    project.run(&["explain", "t", "--rules", &url]).expect(0, &["last copy serves", "ALWAYS-RULE"]);
    let mut pair = serve(project, &url);
    assert!(pair.call("t", json!({})).text().contains("ALWAYS-RULE"));
    pair.client.log_until("last copy serves");
}

#[test]
fn processes_that_fetch_at_once_all_get_the_rules() {
    let (origin, project) = (Origin::new(&[("a.md", "A.")]), Project::new());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(names(&project, &origin.url("")), ["a"]));
        }
    });
}

#[test]
fn a_source_that_is_wrong_is_named_and_stops_no_other() {
    let (origin, project) = (Origin::new(&[("a.md", "A.")]), Project::new().file("own/b.md", "B."));
    symlink(project.path("own"), origin.0.path("team/out")).unwrap();
    origin.commit(&[]);
    for (ending, code, phrase) in [
        ("#nowhere", 1, "couldn't find remote ref nowhere"),
        ("#:nowhere", 1, "the repository has no `nowhere`"),
        ("#:out", 1, "the repository has no `out`"),
        ("#:../own", 2, "must be inside the repository"),
        ("#--all", 2, "not the name of a branch"),
    ] {
        let others = if code == 1 { "1 rule, 1 error" } else { "URL#ref:folder" };
        let output = project.run(&["check", "--rules", &origin.url(ending), "--rules", "own"]);
        output.expect(code, &[phrase, others]);
    }
}

#[test]
fn a_host_that_wants_a_password_gets_no_prompt_and_no_credential_is_shown() {
    let server = Host::new("another");
    let host = &server.address;
    for user in ["hunter2", "me:hunter2", "me:${RULES_TOKEN}"] {
        let config = format!("[rules]\npaths = ['http://{user}@{host}/team.git']");
        let project = Project::new().config(&config);
        let variables = [("RULES_TOKEN", "hunter2"), ("BRIEFGATE_GIT_HOSTS", "127.0.0.1")];
        let output = run_with(&project, &["check"], &variables);
        output.expect(1, &["cannot fetch these rules", &format!("http://{host}/team.git")]);
        assert!(
            !["hunter2", "askpass"]
                .iter()
                .any(|own| output.stdout.contains(own) || output.stderr.contains(own)),
            "{output:?}"
        );
    }
}

#[test]
fn the_handshake_does_not_wait_for_a_host_that_is_slow_to_answer() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("git://{}/team.git", listener.local_addr().unwrap());
    let project = Project::new().rule("a", ALWAYS);
    let server = Server::new(&project, "s");
    let mut client = server.behind(&project, &["--rules", &url, "--rules", ".briefgate/rules"]);
    let waiting = listener.accept().unwrap();
    assert!(client.initialize().raw.contains("begin_session"));

    drop((waiting, listener));
    assert!(!client.log_until("cannot fetch these rules").contains("did not finish"));
    assert!(Pair { client, server, project }.call("t", json!({})).text().contains("ALWAYS-RULE"));
}

#[test]
fn a_variable_in_a_url_is_sent_by_commands_that_start_the_servers_and_else_only_to_a_listed_host() {
    let host = Host::new("hunter2");
    let (address, whole) =
        (&*host.address, format!("http://me:hunter2@{}/team/.git", host.address));
    let variables =
        [("TOKEN", "hunter2"), ("PLACE", address), ("FOLDER", "team"), ("WHOLE", &whole)];
    for url in [
        &format!("http://me:${{TOKEN}}@{address}/team/.git"),
        &format!("http://me:hunter2@{address}/${{FOLDER}}/.git"),
        "http://me:${TOKEN}@${PLACE}/team/.git",
        "${WHOLE}",
    ] {
        let project = Project::new();
        let server = Server::new(&project, "s");
        server.answer("tools/call", OK);
        let project = project.config(&format!("{}\n[rules]\npaths = ['{url}']", server.entry()));
        let run = |args: &[&str], hosts: &str| {
            let output = run_with(
                &project,
                args,
                &[&variables[..], &[("BRIEFGATE_GIT_HOSTS", hosts)]].concat(),
            );
            assert!(!format!("{output:?}").contains("hunter2"), "{output:?}");
            output
        };
        for args in [&["check"][..], &["explain", "t"], &["call", "t", "--", "true"]] {
            run(args, "other.test,127.0.0.1:1").expect(1, &["cannot fetch", "BRIEFGATE_GIT_HOSTS"]);
        }
        assert!(!host.was_visited(), "{url}");

        run(&["call", "s/t"], "").expect(0, &["ALWAYS-RULE"]);
        assert!(host.was_visited());
        run(&["doctor"], "");
        assert!(host.was_visited());
        run(&["explain", "t"], "")
            .expect(0, &["ALWAYS-RULE", "last copy serves", "BRIEFGATE_GIT_HOSTS"]);
        assert!(!host.was_visited(), "{url}");
        for hosts in ["other.test, 127.0.0.1", address] {
            run(&["check"], hosts).expect(0, &["1 rule, 0 errors, 0 warnings"]);
            assert!(host.was_visited());
        }
    }
}

#[test]
fn a_password_in_a_variable_may_have_any_character_and_the_hook_needs_none_to_find_the_copy() {
    for (password, given) in [
        ("ab/cd+ef=", "ab/cd+ef="),
        ("ab/cd+ef=", "ab%2Fcd%2Bef%3D"),
        ("a#b?c@d:e f%41", "a#b?c@d:e f%41"),
        ("100%", "100%"),
    ] {
        let host = Host::new(password);
        let config =
            format!("[rules]\npaths = ['http://me:${{UNUSUAL}}@{}/team/.git']", host.address);
        let project = Project::new().config(&config);
        let variables = [("UNUSUAL", given), ("BRIEFGATE_GIT_HOSTS", "127.0.0.1")];
        run_with(&project, &["check"], &variables).expect(0, &["1 rule, 0 errors"]);
        assert!(
            project
                .hook("claude", &json!({"tool_name": "Bash"}))
                .to_string()
                .contains("ALWAYS-RULE")
        );
        run_with(&project, &["check"], &[]).expect(0, &["1 rule", "`UNUSUAL` is not set"]);
    }
}

#[test]
fn the_users_own_program_for_passwords_is_asked_for_a_host_that_they_have_named() {
    let host = Host::new("hunter2");
    let url = format!("http://me@{}/team/.git", host.address);
    for is_in_config in [false, true] {
        let project = Project::new().file("ask", "#!/bin/sh\necho hunter2");
        let program = project.path("ask").display().to_string();
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o700)).unwrap();
        if is_in_config {
            project.write("gitconfig", &format!("[core]\naskPass = {program}"));
        }
        let variables = Vec::from_iter((!is_in_config).then_some(("GIT_ASKPASS", &*program)));
        project.write("briefgate.toml", &format!("[rules]\npaths = ['{url}']"));
        run_with(&project, &["check"], &variables).expect(1, &["BRIEFGATE_GIT_HOSTS"]);
        let listed = [&variables[..], &[("BRIEFGATE_GIT_HOSTS", "127.0.0.1")]].concat();
        run_with(&project, &["check"], &listed).expect(0, &["1 rule, 0 errors, 0 warnings"]);
        run_with(&project, &["check", "--rules", &url], &variables)
            .expect(0, &["1 rule, 0 errors"]);
    }
}

#[test]
fn a_repository_loads_whatever_its_kind_of_hash_and_the_users_default() {
    for (hash, default) in [("sha256", "sha1"), ("sha1", "sha256")] {
        let origin = Origin::with_hash(hash, &[("a.md", "A.")]);
        let commit = format!("#{}", origin.git(&["rev-parse", "HEAD"]));
        for (ending, variables) in [("", &[][..]), (&commit, &[("GIT_DEFAULT_HASH", default)])] {
            let project = Project::new()
                .file("gitconfig", &format!("[init]\ndefaultObjectFormat = {default}"));
            run_with(&project, &["check", "--rules", &origin.url(ending)], variables)
                .expect(0, &["1 rule, 0 errors"]);
        }
    }
}

#[test]
fn a_password_is_on_no_command_line_and_is_not_left_with_the_users_credential_helper() {
    let (host, project) = (Host::new("hunter2"), Project::new());
    let (trace, stored) = (project.path("trace"), project.path("stored"));
    project
        .write("gitconfig", &format!("[credential]\nhelper = store --file {}", stored.display()));
    let url = format!("http://me:hunter2@{}/team/.git", host.address);
    let project = project.config(&format!("[rules]\npaths = ['{url}']"));
    run_with(&project, &["check"], &[("GIT_TRACE", trace.to_str().unwrap())])
        .expect(0, &["1 rule"]);
    let commands = std::fs::read_to_string(trace).unwrap();
    assert!(commands.contains("remote-http") && !commands.contains("hunter2"), "{commands}");
    assert!(!stored.exists());
}

#[test]
fn a_hook_that_has_no_copy_says_what_to_set() {
    let config = "[rules]\npaths = ['.briefgate/rules', 'http://me:${PATH}@127.0.0.1:1/team.git']";
    let project = Project::new().config(config).rule("a", ALWAYS);
    let answer = project.hook("claude", &json!({"tool_name": "Bash"})).to_string();
    assert!(answer.contains("ALWAYS-RULE") && answer.contains("BRIEFGATE_GIT_HOSTS"), "{answer}");
}
