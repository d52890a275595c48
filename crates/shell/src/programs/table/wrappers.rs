//! Shells, and programs whose job is to run another.

use crate::effects::UNKNOWN;
use crate::programs::row::Role::*;
use crate::programs::row::{Habit, Prints, Program, gnu, mode, one_dash, program};

#[rustfmt::skip]
pub(super) const ROWS: &[Program] = &[
    // Shells.
    program("sh bash zsh dash ksh mksh ash fish", &[CommandFile])
        .options(&[("-o -O +o +O", Value), ("--rcfile --init-file", Read)])
        .modes(&[mode("-n", &[Read]).habit(Habit::None), mode("-c", &[Script]), mode("-s", &[Value])])
        .habit(Habit::Shell),
    program("source .", &[CommandFile]).habit(Habit::Shell),
    one_dash("pwsh powershell", &[CommandFile]).options(&[("-c -Command -command", JoinedScript), ("-ExecutionPolicy", Value)]).hides_status(),
    program("cmd", &[Guess]).subcommands(&[program("/c /C /k /K", &[JoinedScript])]).hides_status(),
    program("eval", &[JoinedScript]),
    program("trap", &[Script]).hides_status(),

    // They change who runs it.
    gnu("sudo", &[Command])
        .options(&[("-D --chdir", Folder), ("-u --user -g --group -h --host -p --prompt -C --close-from -R --chroot -r --role -t --type -T --command-timeout -U --other-user", Value)])
        .switches("--login")
        .modes(&[mode("-e --edit", &[Write]), mode("-l --list", &[Value]), mode("-s --shell -i --login", &[Command]).habit(Habit::Shell)]),
    program("doas pkexec run0", &[Command]).options(&[("-u --user -C", Value)]),
    gnu("su", &[Value]).options(&[("-c --command", Script), ("-s --shell -g --group", Value)]).habit(Habit::Shell),
    gnu("runuser", &[Value])
        .options(&[("-c --command", Script), ("-u --user -s --shell -g --group", Value)])
        .modes(&[mode("-u --user", &[Command])]),
    program("gosu su-exec", &[Value, Command]),

    // They change how it runs. An unknown word, such as `$SUDO`, may be one of them or be empty.
    program(UNKNOWN, &[CommandFile]).hides_status(),
    one_dash("arch", &[Command]).options(&[("-arch -e", Value)]),
    program("wsl", &[Command]).options(&[("-d --distribution -u --user --cd", Value)]),
    program("ssh-agent", &[Command]).options(&[("-a -t", Value)]),
    program("screen", &[Command]).options(&[("-S -c -p -r -x -X", Value)]).hides_status(),
    program("tmux", &[Value]).options(&[("-L -S -f", Value)]).hides_status().subcommands(&[
        program("new new-session new-window neww split-window splitw", &[JoinedScript]).options(&[("-s -n -t -e -x -y -l -F", Value), ("-c", Folder)]),
    ]),
    program("command", &[Command]).modes(&[mode("-v -V", &[Value]).prints(Prints::Operands)]),
    program("exec", &[Command]).options(&[("-a", Value)]),
    program("builtin noglob nocorrect nohup busybox toybox chronic unbuffer fakeroot cross-env corepack shx torsocks proxychains xcrun", &[Command]),
    program("coproc setsid", &[Command]).hides_status(),
    gnu("env genv", &[Command]).options(&[("-C --chdir", Folder), ("-S --split-string", JoinedScript), ("-u --unset -a --argv0", Value)]),
    program("dotenv dotenv-cli", &[Command]).options(&[("-e -f --file", Read), ("-v", Value)]).subcommands(&[program("run", &[Command])]),
    gnu("time gtime", &[Command]).options(&[("-f --format", Text), ("-o --output", Write)]),
    gnu("timeout gtimeout", &[Value, Command]).options(&[("-s --signal -k --kill-after", Value)]),
    gnu("nice ionice", &[Command]).options(&[("-n --adjustment -c --class --classdata", Value)]),
    gnu("stdbuf", &[Command]).options(&[("-i --input -o --output -e --error", Value)]),
    gnu("taskset chrt", &[Value, Command]),
    program("caffeinate", &[Command]).options(&[("-t -w", Value)]),
    program("strace ltrace", &[Command]).options(&[("-o", Write), ("-e -p -s -u -E", Value)]),
    program("valgrind unshare prlimit setpriv", &[Command]),
    program("xvfb-run", &[Command]).options(&[("-s --server-args -n --server-num", Value)]),
    program("systemd-run", &[Command]).hides_status().options(&[("-u --unit -p --property -E --setenv", Value)]),
    program("sshpass", &[Command]).options(&[("-p", Text), ("-f", Read)]),
    gnu("flock", &[Name, Command]).options(&[("-c --command", Script), ("-w --wait --timeout -E --conflict-exit-code", Value)]),
    gnu("script", &[Write]).hides_status().options(&[("-c --command", Script)]),
    program("nix-shell", &[Guess]).options(&[("--run --command", Script)]),
    program("nix", &[Guess]).subcommands(&[program("develop shell", &[Guess]).options(&[("-c --command", Command)])]),
    program("mise", &[Guess]).subcommands(&[program("exec x", &[Value]).options(&[("--", Command), ("-c --command", Script)])]),
    program("aws-vault op doppler infisical", &[Guess]).subcommands(&[program("exec run", &[Value]).options(&[("--", Command), ("--env-file", Read)])]),

    // They run it many times.
    gnu("xargs gxargs", &[Command]).hides_status()
        .options(&[("-a --arg-file", Read), ("-I -J -n --max-args -P --max-procs -L -s --max-chars -d --delimiter -E", Value)])
        .habit(Habit::Xargs),
    gnu("watch", &[JoinedScript]).hides_status().options(&[("-n --interval", Value)]),
    program("parallel", &[JoinedScript]).hides_status().options(&[("-j --jobs -n -N -I", Value), ("-a --arg-file", Read)]).habit(Habit::Shell),
    program("hyperfine", &[Script]).hides_status().options(&[("-w --warmup -r --runs", Value), ("-p --prepare -s --setup -c --cleanup", Script)]).habit(Habit::RunsEach),
    program("concurrently", &[Script]).hides_status().options(&[("-n --names -c --prefix-colors -p --prefix -s --success", Value)]).habit(Habit::RunsEach),

    // They run it elsewhere.
    program("ssh", &[Value, JoinedScript])
        .options(&[("-i -F", Read), ("-p -l -o -J -L -R -D -W -b -c -e -m -O -S -E", Value)])
        .habit(Habit::RemoteShell),
    gnu("chroot", &[Name, Command]).habit(Habit::RemoteShell),
];
