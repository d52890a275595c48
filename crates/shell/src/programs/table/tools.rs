//! Developers' tools: interpreters, package managers, formatters, and clients for services.

use crate::programs::row::Role::*;
use crate::programs::row::{Habit, Program, Role, gnu, mode, one_dash, program};

const NPX_OPTIONS: &[(&str, Role)] =
    &[("-p --package -w --workspace --registry --cache", Value), ("-c --call", Script)];

const NODE_PACKAGE_OPTIONS: &[(&str, Role)] = &[
    ("-C --dir --cwd --prefix", Folder),
    ("-F --filter --workspace --registry --loglevel --package", Value),
];

const UV_OPTIONS: &[(&str, Role)] = &[
    ("--directory", Folder),
    ("--env-file --with-requirements --config-file", Read),
    ("--project --with-editable --cache-dir", Name),
    (
        "-p --python -w --with --from --spec --extra --group --only-group --no-group --package \
         --index --index-url --default-index --extra-index-url --color",
        Value,
    ),
];

const CONTAINER_OPTIONS: &[(&str, Role)] = &[
    ("--env-file -v --volume --mount", Guess),
    (
        "-e --env -u --user -w --workdir -p --publish -l --label -h --hostname -m --memory --name \
         --network --net --platform --entrypoint --restart --cpus --gpus --add-host --cap-add \
         --device --pull --index",
        Value,
    ),
];

/// Each takes a container, an image or a service, and then a command to run in it.
const IN_CONTAINER: Program =
    program("exec run", &[Value, Command]).options(CONTAINER_OPTIONS).habit(Habit::Remote);

const COPY: Program = program("cp sync rsync", &[Search])
    .last(Destination)
    .options(&[("--exclude --include -n --namespace -c --container --profile --region", Value)]);

const GH_OPTIONS: &[(&str, Role)] = &[
    ("-t --title -b --body -n --notes -m --message -d --description -q --jq -S --search", Text),
    ("-R --repo --label", Value),
];

const COMPOSE: Program = program("compose docker-compose podman-compose", &[Value])
    .options(&[
        ("-f --file --env-file", Read),
        ("-p --project-name --profile --project-directory", Value),
    ])
    .subcommands(&[IN_CONTAINER]);

#[rustfmt::skip]
pub(super) const ROWS: &[Program] = &[
    // Interpreters. A script or a module counts as a command too.
    program("python pypy py", &[CommandFile])
        .options(&[("-m", Command), ("-c", Code), ("-W -X", Value)])
        .modes(&[mode("-c", &[Guess])]),
    program("node nodejs tsx ts-node", &[CommandFile])
        .options(&[("-e --eval -p --print", Code), ("-r --require --import --loader --env-file", Guess)])
        .modes(&[mode("-e --eval -p --print --test", &[Guess])]),
    program("php", &[CommandFile]).options(&[("-r", Code), ("-d -S", Value)]).modes(&[mode("-r", &[Guess])]),
    one_dash("java javac", &[Guess]),

    // Package managers, and their ways to run a program.
    program("npx pnpx bunx", &[Command]).options(NPX_OPTIONS),
    program("npm", &[Target])
        .options(&[("--prefix", Folder), ("-w --workspace --registry --loglevel", Value)])
        .switches("-g --global -s --silent -q --quiet -y --yes")
        .subcommands(&[program("exec x", &[Command]).options(NPX_OPTIONS), program("run run-script", &[Value, Guess]).subcommands(&[])]),
    // These run any installed program whose name is none of their subcommands.
    program("pnpm yarn bun", &[Command])
        .options(NODE_PACKAGE_OPTIONS)
        .switches("-r --recursive -w --workspace-root -s --silent")
        .subcommands(&[
            program("exec dlx x run", &[Command]).options(NODE_PACKAGE_OPTIONS),
            program("workspace", &[Value, Command]),
            program("add install i ci remove rm uninstall update up upgrade link ln unlink list ls why info init create publish pack patch test audit outdated config set env", &[Target]),
        ]),
    program("uvx", &[Command]).options(UV_OPTIONS),
    program("uv pipx", &[Target]).options(UV_OPTIONS).subcommands(&[
        program("run", &[Command]).options(UV_OPTIONS),
        program("tool", &[Guess]).subcommands(&[program("run", &[Command]).options(UV_OPTIONS)]),
    ]),
    program("poetry pdm pipenv hatch rye pixi conda mamba micromamba", &[Guess])
        .options(&[("-C --directory", Folder)])
        .subcommands(&[program("run", &[Command]).options(&[("-n --name -p --prefix -e --environment", Value), ("--cwd", Folder)])]),
    program("bundle bundler rbenv pyenv asdf composer", &[Guess]).subcommands(&[program("exec", &[Command])]),
    program("direnv", &[Guess]).subcommands(&[program("exec", &[Name, Command])]),
    program("rustup", &[Value]).subcommands(&[program("run", &[Value, Command])]),
    gnu("pip", &[Target]).subcommands(&[]),

    // Builders.
    gnu("make gmake", &[Target]).options(&[("-C --directory", Folder), ("-f --file --makefile", Read)]),
    program("cargo", &[Target])
        .options(&[("-C", Folder), ("-Z --config --color", Value)])
        .switches("-q --quiet -v --verbose --locked --offline --frozen")
        .subcommands(&[]),
    one_dash("go", &[Target]).options(&[("-C", Folder), ("-o", Write), ("-run", Text)]).subcommands(&[]),
    one_dash("gcc g++ cc c++ clang clang++", &[Guess]).options(&[("-o", Write)]),
    one_dash("xcodebuild ffmpeg", &[Guess]),
    program("mvn mvnw gradle gradlew rake just tox nox", &[Target]),
    program("pytest", &[Guess]).options(&[("-k -m --ignore --ignore-glob --deselect", Text)]),
    program("coverage", &[Guess]).subcommands(&[program("run", &[CommandFile]).options(&[("-m", Command), ("--source --include --omit --rcfile", Value)])]),
    program("venv virtualenv", &[Create]).options(&[("-p --python --prompt", Value)]),

    // Formatters, which write when they are told to or unless they are told not to.
    program("prettier eslint stylelint biome rubocop", &[Guess])
        .options(&[("--config --ignore-path", Read), ("--ignore-pattern", Text)])
        .modes(&[mode("-w --write --fix --autocorrect", &[Rewrite])]),
    one_dash("gofmt goimports gofumpt shfmt", &[Search]).modes(&[mode("-w", &[Rewrite])]),
    one_dash("clang-format", &[Read]).modes(&[mode("-i", &[Write])]),
    program("black isort rustfmt", &[Rewrite])
        .options(&[("--config", Read), ("-l --line-length --edition --profile", Value)])
        .modes(&[mode("--check --check-only --diff", &[Search])]),
    program("ruff", &[Guess]).subcommands(&[
        program("format", &[Rewrite]).options(&[("--config", Read)]).modes(&[mode("--check --diff", &[Search])]),
        program("check", &[Search]).options(&[("--config", Read), ("--select --ignore", Value)]).modes(&[mode("--fix", &[Rewrite])]),
    ]),

    // Clients for services.
    program("docker podman nerdctl", &[Target])
        .options(&[("-H --host -c --context -l --log-level --config", Value)])
        .switches("-D --debug --tls")
        .subcommands(&[IN_CONTAINER, COPY, COMPOSE, program("container", &[Target]).subcommands(&[IN_CONTAINER])]),
    COMPOSE,
    program("kubectl oc", &[Target])
        .options(&[("-n --namespace --context --cluster --user -s --server --as", Value), ("--kubeconfig", Read), ("-f --filename -k --kustomize --from-file", Guess)])
        .subcommands(&[
            COPY,
            program("logs", &[Target]),
            program("exec", &[Value, Command]).options(&[("-c --container -n --namespace --context", Value)]).habit(Habit::Remote),
        ]),
    one_dash("terraform tofu terragrunt packer vault consul nomad", &[Target]).options(&[("-chdir", Folder)]).subcommands(&[]),
    program("gh glab", &[Target])
        .options(GH_OPTIONS)
        .subcommands(&[
            program("pr mr", &[Target]).options(GH_OPTIONS).subcommands(&[
                program("checkout", &[Value]).options(&[("-b --branch -R --repo", Value)]).habit(Habit::ChecksOutRequest),
                program("merge", &[Value]).options(&[("-t --subject -b --body", Text), ("-F --body-file", Read), ("-R --repo", Value)]),
            ]),
            program("issue repo release run workflow secret", &[Target]).options(GH_OPTIONS).subcommands(&[]),
        ]),
    program("aws", &[Target]).subcommands(&[program("s3", &[Target]).subcommands(&[COPY])]),
    program("gcloud gsutil", &[Target]).switches("alpha beta").subcommands(&[COPY, program("storage", &[Target]).subcommands(&[COPY])]),
    program("az helm heroku fly flyctl wrangler vercel supabase firebase pulumi", &[Target]).options(&[("--message --description", Text)]).subcommands(&[]),
    one_dash("openssl", &[Guess]).options(&[("-out -keyout", Write)]).subcommands(&[]),
    gnu("psql", &[Guess]).options(&[("-c --command", Code), ("-f --file", Read), ("-o --output", Write)]),
    gnu("pg_dump pg_dumpall", &[Value]).options(&[("-f --file", Write)]),
    program("mysql mariadb", &[Guess]).options(&[("-e --execute", Code)]),
    one_dash("sqlite3 duckdb", &[Read, Code]),
    program("redis-cli dropdb createdb", &[Value]),
];
