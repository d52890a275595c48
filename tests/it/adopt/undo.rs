//! `init --undo` restores every byte or says what was edited, wherever `init` stopped.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use super::{busy_project, command, project, read, run, snapshot};
use crate::support::Project;

fn record(project: &Project) -> PathBuf {
    let mut files = walkdir::WalkDir::new(project.path(".home/undo")).into_iter().flatten();
    files.find(|file| file.file_name() == "record.json").unwrap().into_path()
}

#[test]
fn undo_restores_every_byte_through_several_runs_and_removes_what_was_made() {
    let project = busy_project();
    run(&project, &["init", "--undo"]).expect(0, &["nothing to undo"]);
    let mut before = snapshot(&project);
    run(&project, &["init", "--yes"]).expect(0, &[]);
    assert_eq!(
        record(&project).parent().unwrap().metadata().unwrap().permissions().mode() & 0o77,
        0
    );
    project.write("CLAUDE.md", "New.");
    before.insert("CLAUDE.md".into(), Some("New.".into()));
    run(&project, &["init", "--yes"]).expect(0, &["Changed 1 file"]);

    let after = snapshot(&project);
    run(&project, &["init", "--undo", "--dry-run"]).expect(0, &["Would restore .mcp.json"]);
    assert_eq!(snapshot(&project), after);
    run(&project, &["init", "--undo"]).expect(0, &["Restored .mcp.json", "Removed briefgate.toml"]);
    assert_eq!(snapshot(&project), before);
    run(&project, &["init", "--undo"]).expect(0, &["nothing to undo"]);
}

#[test]
fn an_edited_config_is_shown_and_left_with_all_that_it_needs() {
    let project = busy_project();
    let before = snapshot(&project);
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let written = read(&project, ".mcp.json");
    let edited = written.replace("\"serve\"", "\"serve\", \"--no-gate\"");
    project.write(".mcp.json", &edited);

    let output = run(&project, &["init", "--undo"]);
    output.expect(
        1,
        &[".mcp.json was edited", "--no-gate", "briefgate.toml is left", "Restored opencode.json"],
    );
    assert!(!output.stdout.contains("canary"));
    assert_eq!(read(&project, ".mcp.json"), edited);
    assert!(read(&project, ".claude/settings.json").contains("mcp__briefgate__notes__delete"));
    let copy = output
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("The file as it was before init is "));
    assert_eq!(std::fs::read_to_string(copy.unwrap()).ok(), before[".mcp.json"]);

    project.write(".mcp.json", &written);
    run(&project, &["init", "--undo"]).expect(0, &[]);
    assert_eq!(snapshot(&project), before);
}

#[test]
fn an_edit_to_our_config_is_kept_while_the_clients_are_restored() {
    let project = busy_project();
    let before = read(&project, ".mcp.json");
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let edited = read(&project, "briefgate.toml") + "[gate]\n";
    project.write("briefgate.toml", &edited);
    run(&project, &["init", "--undo"]).expect(1, &["briefgate.toml was edited", "+[gate]"]);
    assert_eq!((read(&project, ".mcp.json"), read(&project, "briefgate.toml")), (before, edited));
}

#[test]
fn after_a_stop_at_any_write_it_can_go_on_or_go_back() {
    let whole = busy_project();
    let before = snapshot(&whole);
    run(&whole, &["init", "--yes"]).expect(0, &[]);
    let after = snapshot(&whole);
    let changed =
        after.iter().filter(|&(path, text)| text.is_some() && before.get(path) != Some(text));
    let changed: Vec<&String> = changed.map(|(path, _)| path).collect();
    assert!(changed.len() >= 8, "{changed:?}");
    for (path, goes_on) in changed.into_iter().flat_map(|path| [(path, true), (path, false)]) {
        let project = busy_project();
        // A folder where the new text is to be put makes just this write fail.
        let obstacle = project.path(&format!("{path}.briefgate-new"));
        let is_new = |folder: &&std::path::Path| !folder.exists();
        let outermost = obstacle.ancestors().take_while(is_new).last().unwrap().to_owned();
        std::fs::create_dir_all(&obstacle).unwrap();
        run(&project, &["init", "--yes"]).expect(1, &["cannot write", "--undo"]);
        std::fs::remove_dir_all(outermost).unwrap();

        let now = snapshot(&project);
        assert!(
            now.iter().all(|(path, text)| before.get(path) == Some(text) || after[path] == *text)
        );
        if now[".mcp.json"] != before[".mcp.json"] {
            assert!(
                ["briefgate.toml", ".claude/settings.json"]
                    .iter()
                    .all(|&path| now[path] == after[path])
            );
        }
        if goes_on {
            run(&project, &["init", "--yes"]).expect(0, &[]);
            assert_eq!(snapshot(&project), after, "{path}");
        }
        run(&project, &["init", "--undo"]).expect(0, &[]);
        assert_eq!(snapshot(&project), before, "{path}");
    }
}

#[test]
fn a_kill_while_it_writes_loses_nothing() {
    for sign in
        [".home/undo", "briefgate.toml.briefgate-new", "briefgate.toml", ".mcp.json.briefgate-new"]
    {
        let project = busy_project();
        let before = snapshot(&project);
        let mut init = command(&project, &["init", "--yes"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        while !project.path(sign).exists() && init.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        init.kill().unwrap();
        init.wait().unwrap();
        run(&project, &["init", "--undo"]).expect(0, &[]);
        assert_eq!(snapshot(&project), before, "{sign}");
    }
}

#[test]
fn a_record_in_format_1_is_undone_and_a_newer_or_damaged_one_is_left_alone() {
    let project = project();
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let record = record(&project);
    for (text, phrase) in
        [("{\"version\": 2}", "newer briefgate"), ("{\"version\": 1, \"cha", "damaged")]
    {
        std::fs::write(&record, text).unwrap();
        run(&project, &["init", "--undo"]).expect(1, &[phrase]);
        assert_eq!(std::fs::read_to_string(&record).unwrap(), text);
    }
    std::fs::write(&record, include_str!("fixtures/undo-1.json")).unwrap();
    let project = project
        .config("[gate]\n")
        .file(".claude/settings.json", "{}\n")
        .file(".mcp.json", "{\"a\": 2}");
    run(&project, &["init", "--undo"]).expect(0, &[]);
    assert_eq!(snapshot(&project).into_keys().collect::<Vec<_>>(), ["", ".mcp.json", "server.sh"]);
    assert_eq!(read(&project, ".mcp.json"), "\u{feff}{}\r\n");
}
