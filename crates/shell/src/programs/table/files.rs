//! Programs that list, copy, move, pack and remove files.

use crate::programs::row::Role::*;
use crate::programs::row::{Habit, Prints, Program, Role, gnu, mode, one_dash, program};

const COPY_OPTIONS: &[(&str, Role)] =
    &[("-t --target-directory", DestinationFolder), ("-S --suffix", Value)];

#[rustfmt::skip]
pub(super) const ROWS: &[Program] = &[
    // They look at names.
    gnu("ls dir vdir", &[Name]).options(&[("-I --ignore --hide", Text)]).prints(Prints::Operands),
    program("tree eza exa lsd", &[Name]).options(&[("-I -P --ignore-glob", Text), ("-L", Value)]),
    gnu("stat du df lsattr getfacl", &[Name]).options(&[("--format --printf --exclude", Text)]),
    program("test [ cd pushd popd", &[Name]).prints(Prints::Nothing),
    gnu("basename", &[Name, Value]).prints(Prints::FileName),
    gnu("dirname", &[Name]).prints(Prints::ParentFolder),
    gnu("realpath readlink pwd", &[Name]).prints(Prints::AbsolutePath),
    program("which type whereis", &[Value]).prints(Prints::Operands),
    one_dash("find gfind", &[Name]).habit(Habit::Find).hides_status(),
    program("fd fdfind", &[Text, Name]).hides_status().habit(Habit::Fd).prints(Prints::Paths)
        .options(&[("-x --exec -X --exec-batch", Command), ("-e --extension -t --type -d --max-depth -E --exclude", Value)]),

    // They create and change.
    gnu("touch", &[Write]).options(&[("-d --date -t", Value), ("-r --reference", Name)]).prints(Prints::Nothing),
    gnu("mkdir mkfifo", &[Create]).options(&[("-m --mode", Value)]).prints(Prints::Nothing),
    gnu("mktemp", &[Value]).prints(Prints::TemporaryPath),
    gnu("truncate", &[Write]).options(&[("-s --size", Value), ("-r --reference", Name)]),
    program("fallocate", &[Write]).options(&[("-l --length -o --offset", Value)]),
    // Permissions such as `-x` look like a flag, and then every operand is a file.
    gnu("chmod", &[Value, Rewrite])
        .options(&[("--reference", Name)])
        .modes(&[mode("-r -w -x --reference", &[Rewrite]), mode("-R --recursive", &[Value, RewriteAll])]),
    gnu("chown chgrp", &[Value, Rewrite])
        .options(&[("--reference", Name)])
        .modes(&[mode("--reference", &[Rewrite]), mode("-R --recursive", &[Value, RewriteAll])]),
    program("chattr setfacl", &[Rewrite]).options(&[("-m -x", Value)]),
    program("dd", &[Value]).options(&[("if=", Read), ("of=", Write)]).prints(Prints::Input).habit(Habit::Tee),
    gnu("split csplit", &[Read, Value]).options(&[("-a -b -C -l -n --bytes --lines --number", Value)]),

    // They copy and move. A link's target counts as read, since the link shows its content.
    gnu("cp gcp ditto", &[Search]).last(Destination).options(COPY_OPTIONS),
    gnu("ln link", &[Search]).last(Destination).options(COPY_OPTIONS).habit(Habit::Links),
    gnu("mv gmv", &[Move]).last(Destination).options(COPY_OPTIONS),
    gnu("install", &[Search]).last(Destination)
        .options(&[("-t --target-directory", DestinationFolder), ("-m --mode -o --owner -g --group -S --suffix", Value)])
        .modes(&[mode("-d --directory", &[Write])]),
    program("rename", &[Text, Move]),
    program("scp", &[Search]).last(Destination).options(&[("-i -F", Read), ("-P -o -J -l -c -S", Value)]),
    program("rsync", &[Search]).last(Destination)
        .options(&[
            ("--exclude --include -f --filter", Text),
            ("-e --rsh --port --chmod --chown --bwlimit --timeout", Value),
            ("--exclude-from --include-from --files-from --password-file", Read),
        ])
        .modes(&[
            mode("-n --dry-run --list-only", &[Name]),
            mode("--remove-source-files", &[Move]).last(Destination),
            mode("--delete --del --delete-before --delete-during --delete-after --delete-excluded", &[Search]).last(DeleteAll),
        ]),

    // They remove.
    gnu("rm grm", &[Delete]).modes(&[mode("-r -R --recursive", &[DeleteAll])]).prints(Prints::Nothing),
    gnu("rmdir unlink", &[Delete]).prints(Prints::Nothing),
    program("trash trash-put rimraf del-cli srm", &[DeleteAll]),
    gnu("shred", &[Write]).options(&[("-n --iterations -s --size", Value)]).modes(&[mode("-u --remove", &[Delete])]),

    // They pack and unpack. What an archive holds is not known, only where it is unpacked.
    gnu("tar gtar bsdtar", &[Name])
        .options(&[("-f --file -T --files-from -X --exclude-from", Read), ("-C --directory", Name), ("--exclude --transform", Text)])
        .modes(&[
            mode("--remove-files", &[DeleteAll]).options(&[("-f --file", Write), ("-C --directory", Folder)]),
            mode("-c --create -r --append -u --update", &[Search]).options(&[("-f --file", Write), ("-C --directory", Folder)]),
            mode("-O --to-stdout", &[Read]),
            mode("-x --extract --get", &[Rewrite]).options(&[("-C --directory", Rewrite)]).habit(Habit::Unpacks),
        ]),
    program("zip", &[Write, Search]).options(&[("-x --exclude -P", Text)]).modes(&[mode("-m --move", &[Write, DeleteAll])]),
    program("unzip", &[Read, Name])
        .options(&[("-d", Rewrite), ("-x -P", Text)])
        .modes(&[mode("-l -t -v -p -c -Z", &[Read, Name]).habit(Habit::None)])
        .habit(Habit::Unpacks),
    gnu("gzip gunzip bzip2 bunzip2 xz unxz lzma pigz", &[Delete])
        .options(&[("-S --suffix -T --threads", Value)])
        .modes(&[mode("-c --stdout --to-stdout -l --list -t --test", &[Read]).habit(Habit::None), mode("-k --keep", &[Read])])
        .habit(Habit::Decompresses),
    program("zstd unzstd", &[Read]).options(&[("-o", Write)]).modes(&[mode("--rm", &[Delete])]),

    // They fetch and send.
    program("curl", &[Address]).modes(&[mode("-O --remote-name --remote-name-all", &[Address]).habit(Habit::Downloads)]).options(&[
        ("-d --data --data-ascii --data-binary --data-urlencode --json -F --form -H --header -w --write-out --url-query --variable", Attachment),
        ("-T --upload-file -K --config -b --cookie -E --cert --key --cacert --netrc-file", Read),
        ("-o --output -D --dump-header -c --cookie-jar --trace --stderr", Write),
        ("--output-dir", Rewrite),
        ("--data-raw --form-string", Text),
        ("-X --request -u --user -A --user-agent -e --referer -m --max-time -x --proxy --retry --connect-timeout", Value),
    ]),
    gnu("wget", &[Address]).habit(Habit::Downloads).modes(&[mode("-O --output-document --spider", &[Address]).habit(Habit::None)]).options(&[
        ("-O --output-document -o --output-file -a --append-output", Write),
        ("-P --directory-prefix", Rewrite),
        ("-i --input-file --post-file --body-file --load-cookies", Read),
        ("--post-data --body-data --header", Text),
    ]),
];
