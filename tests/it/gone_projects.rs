//! What becomes of a project's state once the project is gone.

use std::fs;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::{Project, eventually};

const DENY: &str = "---\ntools: [native/shell]\naction: deny\n---\nNEVER";

/// The state of all the projects in `outer` is in its one home.
fn is_denied(outer: &Project, folder: &str) -> bool {
    let event =
        json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": outer.path(folder)});
    outer.hook("claude", &event).to_string().contains("NEVER")
}

fn work_in(outer: &Project, folder: &str) {
    let caches = files(outer, "cache").len();
    outer.write(&format!("{folder}/.briefgate/rules/no.md"), DENY);
    // Rules are not cached while their files are very new.
    eventually("it has a cache", || {
        is_denied(outer, folder) && files(outer, "cache").len() > caches
    });
}

fn files(outer: &Project, folder: &str) -> Vec<std::path::PathBuf> {
    let all = WalkDir::new(outer.path(".home").join(folder)).into_iter().flatten();
    all.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn counts(outer: &Project) -> [usize; 3] {
    ["kept", "projects", "cache"].map(|folder| files(outer, folder).len())
}

#[test]
fn the_state_of_removed_worktrees_goes_and_nothing_else() {
    let outer = Project::new().file(".home/logins/a.json", "{}").file(".home/undo/a/b.json", "{}");
    work_in(&outer, "main");
    let of_main = counts(&outer);
    let trees = ["trees/a", "trees/b", "trees/c"];
    trees.iter().for_each(|tree| work_in(&outer, tree));
    assert_eq!(counts(&outer), of_main.map(|count| count * 4));

    trees.iter().for_each(|tree| fs::remove_dir_all(outer.path(tree)).unwrap());
    eventually("their state is gone", || {
        outer.run(&["check"]).code == 0 && counts(&outer) == of_main
    });
    assert_eq!(["logins", "undo"].map(|folder| files(&outer, folder).len()), [1, 1]);
    outer.run(&["log", "--all", "--json", "-n", "9999"]).expect(0, &["trees/a"]);
    outer.write("main/.briefgate/rules/no.md", "");
    assert!(is_denied(&outer, "main"));
}

#[test]
fn with_hooks_alone_each_new_worktree_clears_up_after_the_old() {
    let outer = Project::new();
    let mut number = 0;
    eventually("only the latest has state", || {
        number += 1;
        outer.write(&format!("{number}/.briefgate/rules/no.md"), DENY);
        assert!(is_denied(&outer, &number.to_string()));
        fs::remove_dir_all(outer.path(&number.to_string())).unwrap();
        number > 3 && files(&outer, "kept").len() == 1
    });
}

#[test]
fn a_project_on_a_disk_that_is_not_mounted_keeps_its_state_for_two_weeks() {
    let outer = Project::new();
    work_in(&outer, "disk/app");
    let unmount = || {
        fs::rename(outer.path("disk"), outer.path("away")).unwrap();
        fs::create_dir(outer.path("disk")).unwrap();
    };
    let path = files(&outer, "projects").into_iter().find(|own| own.ends_with("project-1.json"));
    let path = path.unwrap();
    let record = || serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap();
    unmount();
    eventually("it is missed", || {
        outer.run(&["check"]).code == 0 && record()["missing_since"].is_object()
    });
    outer.run(&["check"]);
    let mut long_missed = record();
    long_missed["missing_since"]["secs_since_epoch"] = json!(1);

    fs::rename(outer.path("away"), outer.path("disk")).unwrap();
    outer.write("disk/app/.briefgate/rules/no.md", "");
    assert!(is_denied(&outer, "disk/app"));

    unmount();
    fs::write(&path, long_missed.to_string()).unwrap();
    eventually("its state is gone", || outer.run(&["check"]).code == 0 && counts(&outer) == [0; 3]);
}

#[test]
fn a_record_in_format_1_is_read_and_a_project_from_before_records_gets_one() {
    let outer = Project::new();
    work_in(&outer, "old");
    let is_record = |path: &std::path::PathBuf| path.ends_with("project-1.json");
    let record = files(&outer, "projects").into_iter().find(is_record).unwrap();
    fs::remove_file(&record).unwrap();
    fs::remove_dir_all(outer.path("old")).unwrap();
    outer.write(".home/projects/other/project-1.json", include_str!("formats/project-1.json"));
    eventually("one is missed, and the other gone", || {
        outer.run(&["check"]);
        record.exists() && !outer.path(".home/projects/other").exists()
    });
    assert_eq!(files(&outer, "kept").len(), 1);
}
