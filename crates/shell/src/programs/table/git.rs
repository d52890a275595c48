//! Git. Its subcommands take abbreviated flags.

use crate::programs::row::Role::*;
use crate::programs::row::{Habit, Prints, Program, Role, gnu, mode, program};

const MESSAGE_OPTIONS: &[(&str, Role)] = &[
    ("-m --message --trailer --author", Text),
    ("-F --file -t --template --pathspec-from-file", Read),
    ("-C -c --reuse-message --reedit-message --fixup --squash --date --cleanup", Value),
];

const HISTORY_OPTIONS: &[(&str, Role)] = &[
    ("-S -G --grep --author --committer --format", Text),
    ("-n --max-count --since --until --after --before", Value),
    ("-L", Revision),
    ("--output", Write),
];

const WITH_PATCH: Program = mode(
    "-p -u -U -c --patch --unified --cc --word-diff --color-words --patch-with-stat",
    &[Revision],
);

#[rustfmt::skip]
pub(super) const ROWS: &[Program] = &[
    gnu("git", &[Guess]).hides_status()
        .options(&[("-C", Folder), ("--git-dir --work-tree", Name), ("-c --config-env --namespace --attr-source", Value)])
        .switches("-p -P --paginate --no-pager --bare --no-replace-objects --no-optional-locks --no-advice --no-lazy-fetch --literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs")
        .subcommands(SUBCOMMANDS),
];

#[rustfmt::skip]
const SUBCOMMANDS: &[Program] = &[
    // They look.
    gnu("status ls-tree check-ignore check-attr update-index", &[Name]),
    gnu("ls-files", &[Name]).prints(Prints::Paths),
    gnu("log whatchanged shortlog rev-list", &[Name]).options(HISTORY_OPTIONS).modes(&[WITH_PATCH]),
    gnu("diff", &[Revision])
        .options(HISTORY_OPTIONS)
        .modes(&[WITH_PATCH, mode("--name-only --name-status --stat --numstat --shortstat --quiet", &[Name])]),
    gnu("show blame annotate cat-file difftool", &[Revision])
        .options(HISTORY_OPTIONS)
        .modes(&[mode("--name-only --name-status", &[Name])]),
    gnu("archive", &[Value, Search]).options(&[("-o --output", Write)]),
    gnu("grep", &[Expression, Revision])
        .options(&[("-e", Expression), ("-f", ExpressionFile), ("-A -B -C -m", Value)])
        .habit(Habit::SearchesHere)
        .prints(Prints::Matches),
    gnu("rev-parse", &[Value]).modes(&[
        mode("--show-toplevel", &[Value]).prints(Prints::TopOfCheckout),
        mode("--abbrev-ref", &[Value]).prints(Prints::Branch),
    ]),

    // They record.
    gnu("add stage hash-object", &[Search]),
    gnu("commit", &[Name]).options(MESSAGE_OPTIONS).switches("--amend --allow-empty --no-edit"),
    gnu("tag notes", &[Value]).options(&[("-m --message", Text), ("-F --file", Read)]),
    gnu("merge cherry-pick revert pull", &[Value])
        .options(&[("-m --message", Text), ("-F --file", Read), ("-X --strategy-option --strategy", Value)])
        .switches("--ff --no-ff --rebase"),
    gnu("reset", &[Name]),
    gnu("config", &[Value]).options(&[("-f --file", Read)]),
    gnu("push fetch", &[Value]).options(&[("-o --push-option --repo --receive-pack --exec --depth", Value)]).switches("--tags"),
    gnu("remote reflog gc prune update-ref symbolic-ref describe help", &[Value]),

    // They change the working tree.
    gnu("rm", &[DeleteAll]).modes(&[mode("--cached -n --dry-run", &[Name])]),
    gnu("mv", &[Move]).last(Destination).modes(&[mode("-n --dry-run", &[Name])]),
    gnu("clean", &[Rewrite]).options(&[("-e --exclude", Text)]).modes(&[mode("-n --dry-run", &[Name]), mode("-f --force", &[DeleteAll])]),
    gnu("restore", &[RewriteAll])
        .options(&[("-s --source", Value)])
        .modes(&[mode("-W --worktree", &[RewriteAll]), mode("-S --staged", &[Name])]),
    gnu("stash", &[Rewrite]).options(&[("-m --message", Text)]).subcommands(&[
        gnu("push", &[Rewrite]).options(&[("-m --message", Text)]),
        gnu("save", &[Text]),
        gnu("branch", &[Value]).habit(Habit::SwitchesBranch),
        gnu("list show pop apply drop clear create store", &[Value]),
    ]),
    gnu("apply am", &[Read]).modes(&[mode("--check --stat --numstat", &[Read]).habit(Habit::None)]).habit(Habit::Patch),
    gnu("clone", &[Guess, Write]).options(&[("-b --branch --depth -o --origin -c --config --filter", Value)]),

    // They can change the branch.
    gnu("switch", &[Value]).options(&[("-c -C --create --force-create --orphan", Value)]).habit(Habit::SwitchesBranch),
    gnu("checkout", &[Name]).options(&[("-b -B --orphan", Value)]).habit(Habit::Checkout),
    gnu("rebase", &[Value]).options(&[("-x --exec", Script), ("--onto -s --strategy -X --strategy-option", Value)]).habit(Habit::Rebase),
    gnu("branch", &[Value]).modes(&[
        mode("-m -M --move", &[Value]).habit(Habit::RenamesBranch),
        mode("--show-current", &[Value]).prints(Prints::Branch),
    ]),
    gnu("worktree", &[Value]).subcommands(&[
        gnu("add", &[Write, Value]).options(&[("-b -B", Value)]).habit(Habit::AddsWorktree),
        // The files in it are copies of the project's.
        gnu("remove", &[Delete]),
    ]),

    // They run commands.
    gnu("submodule", &[Name]).subcommands(&[program("foreach", &[JoinedScript])]),
    gnu("bisect", &[Value]).subcommands(&[program("run", &[Command])]),
    gnu("filter-branch", &[Value])
        .options(&[("--tree-filter --index-filter --env-filter --msg-filter --commit-filter", Script)])
        .habit(Habit::Remote),
];
