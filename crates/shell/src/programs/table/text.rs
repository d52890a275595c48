//! Programs that print, search, filter and edit text.

use crate::programs::row::Role::*;
use crate::programs::row::{Habit, Prints, Program, gnu, mode, program};

#[rustfmt::skip]
pub(super) const ROWS: &[Program] = &[
    // They are given no paths.
    program("echo", &[Text]).prints(Prints::Echo),
    program("printf", &[Text]).options(&[("-v", Value)]).prints(Prints::Printf),
    program(": true false let set shopt shift unset export declare typeset local readonly read alias exit return break continue wait sleep umask ulimit", &[Value])
        .prints(Prints::Nothing),
    program("seq expr yes date printenv kill pkill killall pgrep ps id whoami uname hostname man help", &[Value])
        .options(&[("--file", Read)]),
    gnu("tr envsubst", &[Text]).prints(Prints::Input),

    // They print files, or their input.
    gnu("cat gcat tac rev nl fmt fold expand unexpand column less more bat batcat", &[Read]).prints(Prints::Input),
    gnu("head tail", &[Read]).options(&[("-n --lines -c --bytes", Value)]).prints(Prints::Input),
    gnu("cut", &[Read]).options(&[("-d --delimiter -f --fields -c --characters -b --bytes", Value)]).prints(Prints::Input),
    gnu("sort shuf", &[Read])
        .options(&[("-o --output", Write), ("-k --key -t --field-separator -S --buffer-size", Value)])
        .prints(Prints::Input),
    gnu("uniq", &[Read, Write]).options(&[("-f -s -w", Value)]).prints(Prints::Input),
    gnu("iconv", &[Read]).options(&[("-o --output", Write), ("-f --from-code -t --to-code", Value)]).prints(Prints::Input),
    program("xxd", &[Read, Write]).options(&[("-c -g -l -s", Value)]),
    gnu("wc od hexdump strings file base32 base64 paste join comm cmp pr zcat bzcat xzcat zless cksum md5sum sha1sum sha256sum sha512sum shasum b2sum", &[Read]),
    gnu("diff diff3 sdiff colordiff", &[Search]).options(&[("-x --exclude -I --ignore-matching-lines --label", Text), ("-U -C", Value)]),

    // They search.
    gnu("grep egrep fgrep zgrep ggrep", &[Expression, Read])
        .options(&[
            ("-e --regexp", Expression),
            ("-f --file", ExpressionFile),
            ("--include", Filter),
            ("--exclude --exclude-dir --label", Text),
            ("-A -B -C -m -d -D --after-context --before-context --context --max-count --directories", Value),
        ])
        .modes(&[mode("-r -R --recursive --dereference-recursive -d --directories", &[Expression, Search]).habit(Habit::SearchesHere)])
        .prints(Prints::Matches),
    program("rg", &[Expression, Search])
        .options(&[
            ("-e --regexp", Expression),
            ("-f --file", ExpressionFile),
            ("-g --glob --iglob", Filter),
            ("--ignore-file", Read),
            ("-r --replace", Text),
            ("-A -B -C -m -M -d -j -t -T -E --type --type-not --max-count --max-depth --context --after-context --before-context --color --sort", Value),
        ])
        .modes(&[mode("--files", &[Name])])
        .habit(Habit::SearchesHere)
        .prints(Prints::Matches),
    program("ag ack rgrep", &[Expression, Search])
        .options(&[("-A -B -C -m", Value), ("-G -g --ignore --ignore-dir", Text)])
        .habit(Habit::SearchesHere),

    // They filter, and some can do so in place.
    gnu("sed gsed", &[Expression, Read])
        .options(&[("-e --expression", Expression), ("-f --file", ExpressionFile), ("-l --line-length", Value)])
        .modes(&[mode("-i -I --in-place", &[Expression, Write])])
        .habit(Habit::Sed)
        .prints(Prints::Input),
    program("perl ruby", &[CommandFile])
        .options(&[("-e -E", Expression), ("-I -M -m -r -F", Value)])
        .modes(&[mode("-i", &[Expression, Write]).habit(Habit::Sed), mode("-e -E", &[Read]).habit(Habit::Interprets)]),
    gnu("awk gawk mawk nawk", &[Expression, Read])
        .options(&[("-e --source", Expression), ("-f --file", ExpressionFile), ("-F --field-separator -v --assign", Text), ("-i --include", Value)])
        .modes(&[mode("-i --include", &[Expression, Write])])
        .prints(Prints::Input),
    program("jq", &[Expression, Guess]).options(&[("-f --from-file", ExpressionFile), ("--indent", Value), ("--arg --argjson", NameAndText)]),
    program("yq", &[Query]).modes(&[mode("-i --inplace --in-place", &[Text, Write])]),
    program("sd", &[Text, Text, Write]).modes(&[mode("-p --preview", &[Text, Text, Read])]).habit(Habit::Replaces),

    // They write.
    gnu("tee gtee", &[Write]).habit(Habit::Tee).prints(Prints::Input),
    program("sponge", &[Write]).habit(Habit::Tee),
    program("dos2unix unix2dos sudoedit", &[Write]),
    program("ed ex vi vim nvim nano pico emacs micro hx", &[Edit]).options(&[("-c --cmd --eval", Text)]).modes(&[mode("-R", &[Read])]),
    gnu("patch", &[Write, Read])
        .options(&[("-i --input", Read), ("-o --output -r --reject-file", Write), ("-d --directory", Folder), ("-p --strip", Value)])
        .modes(&[mode("--dry-run", &[Read]).habit(Habit::None)])
        .habit(Habit::Patch),
    program("apply_patch applypatch", &[Text]).habit(Habit::Patch),
];
