//! A stop outlasts git's operations and a config that is being saved.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Project, deny, eventually, refusal, shell};

const FILE: &str = ".briefgate/rules/no.md";
const LISTING: &str = "[gate]\nidle = '1h'\n[rules]\npaths = ['mine']\n";

fn answer(project: &Project) -> Value {
    project.hook("claude", &shell("rm a"))
}

fn is_denied(project: &Project) -> bool {
    refusal(&answer(project)).is_some_and(|text| text.contains("NEVER"))
}

fn stop() -> String {
    deny("commands: [rm]")
}

#[test]
fn a_stop_that_is_gone_lasts_three_seconds_says_why_and_its_end_is_told_once() {
    let check = |why: &str, remove: fn(&Project)| {
        let project = Project::new().file("mine/no.md", &stop()).file("app/a", "").config(LISTING);
        let mut event = shell("rm a");
        event["cwd"] = json!(project.path("app"));
        assert!(is_denied(&project));
        remove(&project);
        let (began, mut last) = (Instant::now(), project.hook("claude", &event));
        assert!(refusal(&last).unwrap().contains(why), "{last}");
        eventually("it ends", || {
            last = project.hook("claude", &event);
            refusal(&last).is_none()
        });
        assert!(began.elapsed() >= Duration::from_secs(3));
        assert!(
            last["systemMessage"].as_str().unwrap().contains("no longer stops calls"),
            "{last}"
        );
        assert_eq!(project.hook("claude", &event), Value::Null);
    };
    check("its file is gone", |it| std::fs::remove_file(it.path("mine/no.md")).unwrap());
    check("no longer lists it", |it| it.write("briefgate.toml", "[gate]\nidle = '1h'\n"));
    check("no longer lists it", |it| std::fs::remove_file(it.path("briefgate.toml")).unwrap());
}

#[test]
fn a_merge_conflict_lifts_nothing_and_without_a_good_version_it_is_a_broken_stop() {
    let side = |name: &str| format!("description: {name}\n{}", "# A comment.\n".repeat(12));
    let conflict =
        format!("<<<<<<< HEAD\n{}=======\n{}>>>>>>> other\ncommands: [rm]", side("a"), side("b"));
    let project = Project::new().rule("no", &stop());
    assert!(is_denied(&project));
    for text in
        [deny(&conflict), format!("<<<<<<< HEAD\n{}\n=======\nPlain.\n>>>>>>> other\n", stop())]
    {
        project.write(FILE, &text);
        assert!(is_denied(&project), "{text}");
        let answer = answer(&Project::new().rule("no", &text));
        assert!(refusal(&answer).unwrap().contains("merge conflict"), "{answer}");
    }
}

#[test]
fn while_a_rebase_waits_on_a_commit_from_before_the_stop_it_stays() {
    let project = Project::new().rule("no", "Advice.").committed();
    project.write(FILE, &stop());
    project.git(&["commit --all --message=Stop"]);
    assert!(is_denied(&project));
    project.try_git("rebase --root --exec=false");
    assert_eq!(std::fs::read_to_string(project.path(FILE)).unwrap(), "Advice.");
    assert!(refusal(&answer(&project)).unwrap().contains("git operation"));
}

#[test]
fn a_project_with_only_hooks_fetches_its_git_source_and_says_so_until_then() {
    let origin = Project::new().file("no.md", &stop()).committed();
    let listing =
        |ending| format!("[rules]\npaths = ['file://{}{ending}']", origin.path("").display());
    let project = Project::new().config(&listing(""));
    let first = answer(&project);
    assert!(refusal(&first).is_some() || first.to_string().contains("not been fetched"), "{first}");
    eventually("the rules arrive", || is_denied(&project));

    // Until a source with another address has been fetched, the old one's stops stay.
    project.write("briefgate.toml", &listing("#no-such-branch"));
    eventually("the failure is told", || {
        let answer = answer(&project);
        assert!(refusal(&answer).unwrap().contains("until every git source"), "{answer}");
        answer["systemMessage"].as_str().unwrap().contains("no-such-branch; run `briefgate check`")
    });
}

/// `RACE_TRIES=10000` makes it the long run.
#[test]
fn no_denied_call_runs_while_git_checks_out_rebases_and_merges_the_rules() {
    let tries = std::env::var("RACE_TRIES").map_or(500, |tries| tries.parse().unwrap());
    let mut project = Project::new().file("mine/no.md", &stop()).config(LISTING).committed();
    for branch in ["a", "b"] {
        project.git(&[&format!("switch --create {branch} main"), "rm mine/no.md"]);
        project =
            (0..100).fold(project, |it, file| it.file(&format!("mine/{branch}/{file}.txt"), "."));
        project.write(
            &format!("mine/{branch}.md"),
            &deny(&format!("description: {branch}\ncommands: [rm]")),
        );
        project.write(
            "briefgate.toml",
            &format!("{LISTING}[limits]\nrules = 10{}\n", branch.as_bytes()[0]),
        );
        project.git(&["add --all", "commit --message=Rename"]);
    }
    assert!(is_denied(&project));
    let (made, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let call = || {
        (0..)
            .take_while(|_| made.fetch_add(1, Relaxed) < tries)
            .filter(|_| !is_denied(&project))
            .count()
    };
    let (ran, rounds) = std::thread::scope(|scope| {
        let git = scope.spawn(|| {
            let round = [
                "checkout a",
                "merge b",
                "merge --abort",
                "rebase b",
                "rebase --abort",
                "checkout main",
                "checkout b",
            ];
            let succeeded = |_| round.iter().filter(|line| project.try_git(line).code == 0).count();
            (0..).take_while(|_| !is_over.load(Relaxed)).map(succeeded).collect::<Vec<_>>()
        });
        let ran = [scope.spawn(call), scope.spawn(call)].map(|caller| caller.join());
        is_over.store(true, Relaxed);
        (ran.map(Result::unwrap), git.join().unwrap())
    });
    assert_eq!(ran, [0, 0]);
    // The merge and the rebase stop at a conflict, and all else succeeds.
    assert!(!rounds.is_empty() && rounds.iter().all(|&succeeded| succeeded == 5), "{rounds:?}");
}
