//! Which commands a line runs, with which words, where, and on which branch.

use briefgate_shell::{Command, Effects};

use crate::{check, short};

/// A piece that was judged by its words is marked with `?`.
fn words(effects: &Effects) -> Vec<String> {
    let show = |command: &Command| {
        let quoted = |word: &String| match word.is_empty() || word.contains(' ') {
            true => format!("'{word}'"),
            false => word.clone(),
        };
        let words = Vec::from_iter(command.words.iter().map(quoted)).join(" ");
        if command.is_parsed { words } else { format!("?{words}") }
    };
    effects.commands.iter().filter(|command| !command.words.is_empty()).map(show).collect()
}

/// The same for the program `x` alone.
fn words_of_x(effects: &Effects) -> Vec<String> {
    words(effects).into_iter().filter(|words| words.split(' ').next() == Some("x")).collect()
}

fn runs_of_x(effects: &Effects) -> impl Iterator<Item = &Command> {
    effects.commands.iter().filter(|command| command.words.last().is_some_and(|word| word == "x"))
}

#[test]
fn commands_are_found_in_every_construct() {
    check(
        words,
        &[
            ("a; b && c || d | e |& f & g\nh", "a; b; c; d; e; f; g; h"),
            ("(a; (b)); { c; }; ( (d e) ); ((f); g)", "a; b; c; d e; f; g"),
            ("if a; then b; elif c; then d; else e; fi", "a; b; c; d; e"),
            ("while a; do b; done; until c; do d; done", "a; b; c; d"),
            ("select v in 1; do a $v; done", "a 1"),
            ("for ((i=0; i<$(a); i++)); do b; done", "a; b; b; b; b"),
            ("case $(a) in 1|2) b;; (3) c;& *) d; esac", "a; b; c; d"),
            ("(case 1 in 1) a;; esac); (case 1 in 1) b;; esac | c)", "a; b; c"),
            ("x $(case 1 in 1) a;; 2) b;; esac) \"$(case 1 in 1) c;; esac)\"", "a; b; c; x … … …"),
            (
                "! a; time b; ! time -p { c; }; coproc name { d; }; coproc e",
                "a; b; c; d; coproc e; e",
            ),
            ("!(a)", "a; !(a)"),
            ("f() { a $1; }; function g { b; }; f 1", "a …; b; f 1; a 1"),
            ("f() { f; }; f", "f; f; f"),
            (
                "x $(a) `b` \"$(c)\" \"`d`\" <(e) >(f)",
                "a; b; c; d; e; x … … … … /dev/fd/63 /dev/fd/63; f",
            ),
            ("x `y \\`z\\``", "z; y …; x …"),
            ("x ${v:-$(a)} $((1 + $(b))) $((c); d)", "a; b; c; d; x … … … …"),
            ("[[ -n $(a) && ( 1 < 2 ) ]] && b", "a; test -n … 1 2 ]]; b"),
            ("((n = $(a) << 2))\nb", "a; let n = … 2; b"),
            ("x $((1<<2))\na", "x …; a"),
            ("v=$(a) w=(1 $(b)) c > $(d)", "d; a; b; c"),
            ("list[1]=$(a) b", "a; b"),
            ("exit 1; a", "exit 1; a"),
            ("a 99999999999>f", "a 99999999999"),
        ],
    );
}

#[test]
fn quotes_comments_and_here_documents_hold_no_commands() {
    check(
        words,
        &[
            ("a 'b; $(c)' \"d; \\$(e)\" f\\;g # h; i", "a 'b; $(c)' 'd; $(e)' f;g"),
            ("# don't\na", "a"),
            ("a $( # don't )\n b ' # c') <<E # d\ne # f\nE", "b ' # c'; a …"),
            ("a <<E\nb; it's\nE\nc", "a; c"),
            ("a <<'E'\n$(b)\nE", "a"),
            ("a <<E\n  $(b) `c` \\$(d)\nE", "b; c; a"),
            ("a <<A <<-B; b\nc\nA\n\td\n\tB\ne", "a; b; e"),
            ("a <<E ${HOME}/f \"$(b c)\"\nd\nE", "b c; a /home/me/f …"),
            ("a \"$(cat <<'E'\n1) it's `b`\nE\n)\"", "cat; a '1) it's `b`'"),
            ("a é \"é$(b é)\" é", "b é; a é é… é"),
        ],
    );
}

#[test]
fn scripts_given_to_a_shell_are_followed() {
    check(
        words_of_x,
        &[
            (
                "sh -c 'x 1'; bash -euc \"x 2\"; zsh -o pipefail +e -c 'x 3'; /bin/dash -c -- 'x 4'",
                "x 1; x 2; x 3; x 4",
            ),
            ("sh -c 'x $1 \"$@\"' name a b", "x a a b"),
            ("sh -c \"sh -c 'x 1'\"", "x 1"),
            ("eval 'x 1'; eval x 2; eval \"$UNSET; x 3\"", "x 1; x 2; x 3"),
            ("bash <<E\nx 1\nE\nsh -s a <<< 'x $1'", "x 1; x a"),
            ("echo 'x 1' | sh; printf 'x %s\\n' 2 3 | sudo bash -", "x 1; x 2; x 3"),
            ("cat <<E | tee log | bash\nx 1\nE", "x 1"),
            ("bash <(echo x 1); source /dev/stdin <<< 'x 2'; sh < <(echo x 3)", "x 1; x 2; x 3"),
            (
                "trap 'x 1' EXIT; su me -c 'x 2'; flock f -c 'x 3'; watch -n1 'x 4'",
                "x 1; x 2; x 3; x 4",
            ),
            ("ssh -p 22 host 'x 1'; ssh host <<E\nx 2\nE", "x 1; x 2"),
            (
                "git rebase -x 'x 1' main; git submodule foreach x 2; git -c alias.y='!x 3' y 4",
                "x 1; x 2; x 3 4",
            ),
            ("\"$SHELL\" -c 'x 1'; concurrently -n a,b 'x 2' 'x 3'", "x 1; x 2; x 3"),
            (
                "cat > a.sh <<'E'\nx $1\nE\nbash a.sh 1; ./a.sh 2; echo x > a.py; python a.py",
                "x 1; x 2",
            ),
            ("alias y='x 1'; y 2", "x 1 …; x 1 2"),
            ("bash script.sh <<E\nx 1\nE\npython <<E\nx 2\nE\nbash -n -c 'x 3'", ""),
        ],
    );
}

#[test]
fn wrappers_are_looked_behind() {
    let wrappers = [
        "sudo",
        "sudo -u me -E --",
        "sudo A=1",
        "doas -u me",
        "env",
        "env -i -u A B=1",
        "env -",
        "/usr/bin/env -S",
        "timeout 5",
        "timeout -s KILL --kill-after=1 5",
        "nice -n 5",
        "nice -5",
        "nohup",
        "time -p",
        "command",
        "command -p",
        "exec",
        "builtin command",
        "stdbuf -oL",
        "setsid -f",
        "ionice -c 3",
        "flock -w 1 lock",
        "busybox",
        "npx",
        "npx -y -p pkg",
        "bunx",
        "npm exec --",
        "pnpm dlx",
        "pnpm --filter web exec",
        "yarn run",
        "uv run",
        "uvx --from pkg",
        "uv --directory app run --with a",
        "uv tool run",
        "poetry run",
        "bundle exec",
        "conda run -n env",
        "python -m",
        "python3.13 -u -m",
        "bash",
        "mise exec node@22 --",
        "docker exec -it -u me box",
        "docker compose -f a.yml run --rm web",
        "kubectl -n a exec pod -c b --",
        "git bisect run",
        "$SUDO",
        "sudo $FLAGS",
        "env $(cat a | xargs)",
        "coverage run",
        "ssh-agent",
        "npx dotenv-cli -e .env --",
        "tmux new -d -s a",
        "screen -dmS a",
        "pwsh -NoProfile -c",
        "cmd /c",
        "wsl -d a",
        "arch -arm64",
        "sudo env A=1 timeout 1 nice",
    ];
    for wrapper in wrappers {
        check(words_of_x, &[(&format!("{wrapper} x -a b"), "x -a b")]);
    }
    check(
        words_of_x,
        &[
            ("xargs -n 1 -0 x -a", "x -a …"),
            ("echo a b | xargs x", "x a b"),
            ("printf '%s\\n' a b | xargs -I{} x {}.c", "x a.c; x b.c"),
            ("echo a | xargs -i sh -c 'x {}'", "x a"),
            ("find app -name '*.rs' -exec x {} + -execdir x 1 \\;", "x app/./….rs; x 1"),
            ("command -v x; which x; sudo -l x; echo x; man x; python -c x; git help x", ""),
        ],
    );
}

#[test]
fn words_are_resolved_without_running_anything() {
    check(
        words_of_x,
        &[
            (
                "\\x a\\ b 'c'\"d\"e '' $'\\x66\\147\\u0068' $\"i\" $ j\\\nk",
                "x 'a b' cde '' fgh i $ jk",
            ),
            (
                "x ~ ~/a '~' ~me/b ~you/c if=~/d $HOME ${HOME}/e",
                "x /home/me /home/me/a ~ /home/me/b …/c if=/home/me/d /home/me /home/me/e",
            ),
            (
                "x $PWD \"$(pwd)/a\" $(git rev-parse --show-toplevel) ~+",
                "x /home/me/p /home/me/p/a /home/me/p /home/me/p",
            ),
            (
                "x $(basename a/b.c .c) $(dirname a/b) $(realpath ../q) $(git branch --show-current)",
                "x b a /home/me/q main",
            ),
            ("$(which x) 1; $(echo x 2); v=x; $v 3; x${IFS}4", "x 1; x 2; x 3; x 4"),
            ("v='a b'; x $v \"$v\" ${v}c $w", "x a b 'a b' a bc …"),
            ("export v=a; v+=b; declare -r w=$v; x $w", "x ab"),
            ("v=a; v=b true; (v=c); v=d | cat; x $v", "x a"),
            ("v=a x $v; v=b sh -c 'x $v'; env v=c sh -c 'x $v'", "x …; x b; x c"),
            ("v=a; test -f q && v=b; x $v", "x b; x a"),
            ("v=a; if q; then v=b; x $v; v=c; else v=d; fi; x $v", "x b; x d; x c; x a"),
            ("v=(a 'b c'); x \"${v[@]}\" ${v[1]} $v", "x a 'b c' b c a"),
            (
                "v=a/b.tar.gz; x ${v%.*} ${v%%.*} ${v#*/} ${v##*.} ${v/b/c} ${v^^} ${#v} ${v:1}",
                "x a/b.tar a/b b.tar.gz gz a/c.tar.gz A/B.TAR.GZ … …",
            ),
            ("v=; x ${v:-a} ${w:=b} $w ${v:+c} ${w:+d}", "x a b b d"),
            ("set -- a b c; shift; x $1 \"$@\"; unset w; x $w", "x b b c; x"),
            ("printf -v v '%s-' a; read w <<< b; x $v $w", "x a- b"),
            ("printf 'a\\nb\\n' | while read -r v; do x $v; done", "x b; x a"),
            ("for v in a {1..2}; do x $v; done", "x a; x 1; x 2"),
            (
                "x a{b,c}{,d} {08..10} {c..a} '{a,b}' {} {a}",
                "x ab abd ac acd 08 09 10 c b a {a,b} {} {a}",
            ),
            (
                "x app/*.rs .en? '*' [L-N]* */v*/ none*",
                "x app/a.rs app/b.rs .env * Makefile app/vault/ none*",
            ),
            ("x *; cd docs; x *", "x Makefile app docs vendor; x 'my notes.md'"),
        ],
    );
}

#[test]
fn a_line_that_does_not_parse_is_judged_by_its_words() {
    check(
        words,
        &[
            ("a 'b; c d", "?a b; ?c d"),
            ("if a; then b", "?if a; ?then b"),
            ("a; sh -c 'b \"c'", "a; sh -c 'b \"c'; ?b c"),
            ("a <<'' \\", "a"),
        ],
    );
}

#[test]
fn cd_holds_as_far_as_the_shells_would() {
    let folders =
        |effects: &Effects| runs_of_x(effects).map(|x| short(&x.folder).to_owned()).collect();
    check(
        folders,
        &[
            ("cd app; x; cd vault && x; cd ../..; x", "app; app/vault; ."),
            ("(cd app; x); x", "app; ."),
            ("cd app | cat; cd app & echo $(cd app); sh -c 'cd app'; sudo cd app; x", "."),
            ("{ cd app; }; x", "app"),
            ("f() { cd app; }; x; f; x", ".; app"),
            ("eval 'cd app'; command cd -P vault; x", "app/vault"),
            ("cd; x; cd -; x; cd ~/.ssh; x", "/home/me; .; /home/me/.ssh"),
            ("pushd app; x; popd; x", "app; ."),
            ("cd new && x", "new"),
            ("cd new; x", "new; ."),
            ("cd new || exit 1; x", "new"),
            ("cd new || x", "."),
            ("q && cd app; x", "app; ."),
            ("if q; then cd app; else cd docs; fi; x", "app; docs"),
            ("cd $DIR && x", "/…; ."),
            ("d=$(mktemp -d); cd $d; x", "/tmp/…"),
            ("git -C app -C vault x; env -C app x; x", "app/vault; app; app; ."),
        ],
    );
}

#[test]
fn the_branch_is_the_one_after_any_earlier_switch() {
    let branches = |effects: &Effects| {
        runs_of_x(effects)
            .map(|x| x.branch(&crate::Machine).as_deref().unwrap_or("none").to_owned())
            .collect()
    };
    check(
        branches,
        &[
            ("x; cd app; x; git -C ../vendor/lib x; cd /; x", "main; main; stable; none"),
            ("git checkout -b fix && x; git switch dev; x; git switch -; x", "fix; dev; fix"),
            ("git switch -c fix origin/main && x; git checkout -t origin/dev && x", "fix; dev"),
            ("(cd app && git checkout dev); x", "dev"),
            ("sh -c 'git switch --create=fix'; x", "fix"),
            ("git -C vendor/lib switch dev; x; cd vendor/lib; x", "main; dev"),
            ("git checkout dev -- a; git checkout app; git checkout .; git branch dev; x", "main"),
            ("gh pr checkout 12 && x", "…"),
            ("q && git switch dev; x", "dev; main"),
            ("git switch --detach v1; x; git switch $B; x", "none; …"),
            ("git branch -M trunk; x; git rebase trunk fix; x", "trunk; fix"),
            ("git worktree add trees/a -b fix && x && cd trees/a && x", "main; fix"),
        ],
    );
}

#[test]
fn each_command_keeps_its_own_text() {
    let sources =
        |effects: &Effects| effects.commands.iter().map(|x| x.source.to_string()).collect();
    check(
        sources,
        &[
            ("a 'é' 1 && V=1 b >f # c", "a 'é' 1; V=1 b >f"),
            ("a &&\\\n  b $(c  d)", "a; c  d; b $(c  d)"),
            ("a <<E | b\nbody\nE", "a <<E\nbody\n; b"),
            ("sudo a; sh -c 'b; c'", "sudo a; sudo a; sh -c 'b; c'; b; c"),
        ],
    );
}
