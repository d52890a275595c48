//! Patterns on commands.

use briefgate_shell::CommandPattern;

use crate::effects;

#[track_caller]
fn check(pattern: &str, matched: &[&str], ignored: &[&str]) {
    let parsed = CommandPattern::parse(pattern).expect("the pattern is sound");
    let is_match = |line: &str| {
        effects(line).commands.iter().any(|command| parsed.matches(command, Some("/home/me")))
    };
    let missed = Vec::from_iter(matched.iter().filter(|line| !is_match(line)));
    let caught = Vec::from_iter(ignored.iter().filter(|line| is_match(line)));
    assert!(
        missed.is_empty() && caught.is_empty(),
        "`{pattern}` misses {missed:?} and catches {caught:?}"
    );
}

#[test]
fn the_program_goes_by_its_file_name() {
    check(
        "git",
        &["git", "/usr/bin/git log", "Git.exe", "'g'it"],
        &["gitk", "echo git", "$GIT", "git/x"],
    );
    check("./deploy.sh", &["scripts/deploy.sh", "bash deploy.sh"], &["cat deploy.sh"]);
    check("pip|pip3 install", &["pip3 install a", "python -m pip install a"], &["pipx install a"]);
    check(
        "prisma migrate",
        &["npx prisma@6 migrate dev", "pnpm prisma migrate"],
        &["pnpm add prisma migrate"],
    );
    check("pip install", &["pip3 install a", "pip3.11 install a"], &["pipx install a"]);
    check("python3 manage.py", &["python3.13 ./manage.py"], &["python2 manage.py"]);
    check("mkfs*", &["mkfs.ext4 a"], &["fsck a"]);
    check("* --no-verify", &["git commit --no-verify", "$X --no-verify"], &["git commit"]);
}

#[test]
fn a_flag_is_found_anywhere_before_two_dashes() {
    check(
        "git push --force|-f",
        &[
            "git push -f",
            "git push origin main --force",
            "git push -uf",
            "git push --force=x",
            "git push --forc",
            "git push \\\n --force",
            "git push '--force'",
        ],
        &[
            "git push",
            "git push --force-with-lease",
            "git push -- -f",
            "git push -o -f",
            "git push -of",
            "git push $FLAG",
            "git push --follow-tags",
        ],
    );
    check("git push --force-with-lease", &["git push --force-w"], &["git push --force"]);
    check(
        "git commit --no-verify|-n",
        &["git commit -anm x", "git commit --no-veri"],
        &["git commit -m -n", "git commit -mn", "git commit -uno", "git commit -m 'a -n'"],
    );
    check("x --force", &["x --force"], &["x --forc", "x -force"]);
    check("x --no-*", &["x --no-a"], &["x --a", "x -- --no-a"]);
    check("git checkout -- *", &["git checkout -- a"], &["git checkout a"]);
}

#[test]
fn a_cluster_is_its_letters_in_any_order() {
    check("rm -rf", &["rm -fr a", "rm -r a -f", "rm -vrf a"], &["rm -r a", "rm --force -r a"]);
    check("kill -9", &["kill -9 1"], &["kill 9", "kill -19 1"]);
    check("kill -15", &["kill -15 1"], &["kill -51 1"]);
    check("x -auto-approve", &["x -auto-approve", "x -auto-approve=true"], &["x -auto"]);
}

#[test]
fn some_programs_have_long_flags_with_one_dash() {
    check("find -delete", &["find . -name a -delete"], &["find . -depth -ls -type f -exec e {} +"]);
    check(
        "terraform apply -auto-approve",
        &["terraform -chdir=a apply --auto-approve"],
        &["terraform apply"],
    );
    check("terraform -f", &["terraform -f"], &["terraform fmt -diff"]);
}

#[test]
fn a_flag_can_have_a_value() {
    check(
        "kubectl delete -n prod*",
        &["kubectl -n prod delete pod a", "kubectl delete pod -nprod-eu"],
        &["kubectl delete -n dev pod"],
    );
    check("x --env=prod", &["x --env=prod", "x --env prod"], &["x --env=dev prod"]);
    check("curl -X DELETE", &["curl -sXDELETE h", "curl h -X DELETE"], &["curl -X GET h"]);
    check("git -C app push", &["git -C app push"], &["git push"]);
    check("python -m pip install", &["python -m pip install a"], &["python -m pip list"]);
}

#[test]
fn the_first_other_word_is_the_subcommand_where_there_are_any() {
    check(
        "git push",
        &[
            "git -C app push",
            "git -c a=b --no-pager push",
            "git --git-dir=a push",
            "git $OPTIONS push",
            "git -c alias.p=push p",
        ],
        &[
            "git stash push",
            "git --no-pager stash push",
            "git -C push log",
            "git log push",
            "git $SUB",
        ],
    );
    check(
        "x deploy",
        &["x deploy", "x --region eu deploy", "x -v deploy"],
        &["x help deploy", "x --region=eu help deploy"],
    );
    check("cargo publish", &["cargo +nightly publish"], &["cargo -q test publish"]);
    check("make deploy", &["make build deploy"], &["make build", "make -C deploy build"]);
    check("gh pr merge --admin", &["gh pr -R a/b merge -d --admin"], &["gh pr view merge --admin"]);
    check("git stash drop|clear", &["git stash -q drop"], &["git stash save clear"]);
    check("npm run deploy", &["npm run -s deploy"], &["npm run build -- deploy"]);
    check(
        "gcloud projects delete",
        &["gcloud beta projects delete a"],
        &["gcloud help projects delete"],
    );
    check("x *.pem", &["x show a.pem"], &["x show a"]);
}

#[test]
fn further_words_are_operands_in_order() {
    check("git push origin main", &["git push -u origin dev main"], &["git push main origin"]);
    check(
        "git push +*",
        &["git push origin +main", "git push origin +$B"],
        &["git push origin main", "git push origin $B", "git push -o +a origin"],
    );
    check("kubectl delete ns", &["kubectl -n a delete ns b"], &["kubectl delete pod a -n ns"]);
    check("git push *", &["git push $REMOTE"], &["git push"]);
    check("git push -f|+*", &["git push -f", "git push o +a"], &["git push o a"]);
    check(
        "rm -r /|~",
        &["rm -r a /", "rm -r $HOME/", "rm -r ~"],
        &["rm -r /tmp", "rm -r ~/a", "rm -r $A"],
    );
    check("git commit wip", &["git commit wip"], &["git commit -m wip"]);
}

#[test]
fn a_negated_word_must_be_absent_exactly_as_written() {
    check(
        "git push -f !--dry-run|-n",
        &[
            "git push -f",
            "git push -f --dry-run=none",
            "git push -f -o --dry-run",
            "git push -f # --dry-run",
            "git push -f --dry-run; git push -f",
        ],
        &["git push -f --dry-run", "git push -n -f", "git push -fun"],
    );
    check("git push !origin", &["git push fork"], &["git push origin"]);
}

#[test]
fn a_line_that_does_not_parse_matches_by_its_words() {
    check(
        "git push -f !--dry-run",
        &["then sudo git push -f \"", "echo 'git push -f --dry-run"],
        &["git push; rm -f '"],
    );
}

#[test]
fn a_pattern_that_could_never_match_is_refused() {
    for pattern in ["", " ", "--force", "!git", "git ! push", "curl | sh", "a && b", "git a||b"] {
        assert!(CommandPattern::parse(pattern).is_err(), "{pattern}");
    }
}
