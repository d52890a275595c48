//! Which values of a server's entry may be repeated: in `briefgate.toml`, on the screen or in a log.
//!
//! A password can look like any word, so a value counts as a secret unless it is plainly something
//! else: a flag, a package, a path, an ordinary address, or a setting whose name says so. A false
//! alarm costs little, since the value only stays in the file where it was.

mod parts;
mod words;

pub(super) use parts::secrets_in;
pub(crate) use words::names_secret;

use url::Url;

use words::{are_known, are_words, names_setting, runs};

/// Stands for a variable among a value's own characters.
pub(crate) const HOLE: char = '\0';

/// Programs and flags that are followed by the name of a package.
const LAUNCHERS: &[&str] = &["npx", "uvx", "bunx", "pnpx", "dlx", "-y", "--yes"];
const FILE_ENDINGS: &[&str] = &[
    "js", "mjs", "cjs", "ts", "py", "sh", "rb", "jar", "dll", "exe", "cmd", "json", "yaml", "yml",
    "toml", "db", "sqlite", "md", "txt", "csproj",
];
/// Where a URL's path is the name of a repository, and so no key.
const CODE_HOSTS: &[&str] = &["github.com", "gitlab.com", "gitmcp.io"];

/// What a value is given as.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Label<'a> {
    Program,
    /// An argument that follows this word.
    After(&'a str),
    /// The value of a variable, header or key of this name.
    Named(&'a str),
}

impl<'a> Label<'a> {
    /// The name that says what the value is, if there is one.
    fn name(self) -> &'a str {
        match self {
            Self::After(flag) if flag.starts_with('-') && !flag.contains('=') => flag,
            Self::Named(name) => name,
            _ => "",
        }
    }
}

/// Whether a value is plainly not a secret. Its variables have been replaced by [`HOLE`].
pub(crate) fn is_plain(label: Label<'_>, text: &str) -> bool {
    let follows = |words: &[&str]| matches!(label, Label::After(word) if words.contains(&word));
    let (is_argument, name) = (matches!(label, Label::After(_)), label.name());
    if has_only_variables(text) {
        return true;
    }
    if names_secret(name) {
        // A switch such as `--no-auth` takes no value. After any other, a password may look like a flag.
        let is_switch = ["--no-", "--disable-", "--skip-"].iter().any(|off| name.starts_with(off));
        return is_switch && text.starts_with("--") && is_plain(Label::After(""), text);
    }
    let separator = if follows(&["-H", "--header"]) { ':' } else { '=' };
    if let Some((key, value)) = assignment(text, separator).filter(|_| is_argument) {
        return is_plain(Label::Named(key), value.trim_start());
    }
    (is_argument && is_flag(text))
        || (has_only(text, "-_:") && are_known(text))
        || is_package(text)
        || is_path(text)
        || is_ordinary_url(text)
        || (names_setting(name) && has_only(text, "-_.,:/* ") && are_words(text))
        || (matches!(label, Label::Program) && has_only(text, "-_./") && are_words(text))
        || (follows(LAUNCHERS) && text.chars().all(|c| c.is_ascii_lowercase() || c == '-'))
        || (follows(&["-e", "--env"]) && is_variable_name(text))
        || matches!(label, Label::After(source) if is_program_of(source, text))
}

/// Whether a package or repository has this name in its own, as in `--from git+https://…/name name`.
fn is_program_of(source: &str, text: &str) -> bool {
    (is_package(source) || source.starts_with("git+") && is_ordinary_url(source))
        && source.split(['/', '@', '.', '=']).chain(runs(source)).any(|part| part == text)
}

/// Whether there is no more than variables, separators and a word such as `Bearer`.
fn has_only_variables(text: &str) -> bool {
    let is_filler = |word: &str| {
        ["", "bearer", "basic", "token", "true", "false"].contains(&&*word.to_lowercase())
    };
    text.split([HOLE, ' ', ':', '/', '.', ',', '-', '*', '~']).all(is_filler)
}

/// `--flag=value`, `NAME=value` or `Header: value`. Base64 ends in `=`, and is none of them.
fn assignment(text: &str, separator: char) -> Option<(&str, &str)> {
    text.split_once(separator).filter(|(key, value)| {
        has_only(key, "-_.") && are_words(key) && !value.trim_matches('=').is_empty()
    })
}

/// `-phunter` is how some programs take a password, so a flag with one dash is short or well known.
fn is_flag(text: &str) -> bool {
    match text.strip_prefix("--") {
        Some(name) => has_only(name, "-_.") && are_words(name),
        None => text.strip_prefix('-').is_some_and(|name| {
            name.len() <= 3 && name.chars().all(|letter| letter.is_ascii_alphabetic())
        }),
    }
}

fn is_variable_name(text: &str) -> bool {
    has_only(text, "_") && are_words(text) && text == text.to_uppercase()
}

/// A package or image: one that has a scope, a registry or a version, or says that it is a server.
fn is_package(text: &str) -> bool {
    let is_version = |version: &str| {
        version == "latest"
            || (version.contains('.')
                && version.trim_matches(['^', '~', 'v']).split('.').all(is_number))
    };
    let versioned = text.rsplit_once(['@', ':']).or_else(|| text.split_once("=="));
    let versioned = versioned.filter(|(_, version)| is_version(version));
    let name = versioned.map_or(text, |(name, _)| name);
    let has_owner = name
        .split_once('/')
        .is_some_and(|(owner, _)| owner.starts_with('@') || owner.ends_with(".io"));
    let is_server = runs(name).any(|word| ["mcp", "server"].contains(&word));
    let name = name.strip_prefix('@').unwrap_or(name);
    (versioned.is_some() || has_owner || is_server)
        && has_only(name, "-_./")
        && are_words(name)
        && !runs(name).any(names_secret)
}

fn is_path(text: &str) -> bool {
    let after_drive = text.get(1..).and_then(|rest| rest.strip_prefix(':'));
    let path = after_drive.unwrap_or(text);
    let is_rooted = path.trim_start_matches(['.', '~', HOLE]).starts_with(['/', '\\']);
    let has_ending = path.rsplit_once('.').is_some_and(|(_, end)| FILE_ENDINGS.contains(&end));
    (is_rooted || has_ending) && has_only(path, "-_./\\~@") && are_words(path)
}

/// An address with no password or query of its own, and nothing in it that could be a key.
fn is_ordinary_url(text: &str) -> bool {
    const VARIABLE: &str = "0";
    let Ok(url) = Url::parse(&text.replace(HOLE, VARIABLE)) else { return false };
    let is_variable = |value: &str| value == VARIABLE && text.contains(HOLE);
    let Some(host) = url.host_str().filter(|host| are_words(host)) else { return false };
    let has_no_password = match url.password() {
        Some(password) => is_variable(password) && are_words(url.username()),
        None => url.username().is_empty() || is_variable(url.username()),
    };
    let path_is_a_name = !url.scheme().starts_with("http") || CODE_HOSTS.contains(&host);
    has_no_password
        && url.fragment().is_none()
        && url
            .query_pairs()
            .all(|(key, value)| is_variable(&value) || is_plain(Label::Named(&key), &value))
        && has_only(url.path(), "-_./@")
        && if path_is_a_name {
            are_words(url.path())
        } else {
            are_known(&url.path().replace("/0", ""))
        }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it has only letters, digits, variables and these marks.
fn has_only(text: &str, marks: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == HOLE || marks.contains(c))
}

#[cfg(test)]
mod tests {
    use super::Label::{After, Named, Program};
    use super::*;

    fn check(expected: bool, cases: &[(Label<'_>, &str)]) {
        for &(label, value) in cases {
            assert_eq!(is_plain(label, &value.replace('§', "\0")), expected, "{label:?} {value}");
        }
    }

    #[test]
    fn what_could_be_a_secret_is_not_plain() {
        check(
            false,
            &[
                (After("-p"), "hunter2"),
                (After("-p"), "stdio"),
                (After("db-mcp"), "swordfish"),
                (After("db-mcp"), "123456"),
                (After("db-mcp"), "-pswordfish"),
                (After("db-mcp"), "user:hunter2@tcp(db)/app"),
                (After("db-mcp"), "scott/tiger@orcl"),
                (After("db-mcp"), "--login=swordfish"),
                (After("db-mcp"), "SWORDFISH=="),
                (After("db-mcp"), "/wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
                (After("db-mcp"), "mcp_a8f3k2j9x1"),
                (After("db-mcp"), "!#%&?"),
                (After("--api-key"), "./word"),
                (After("--header"), "X-Id: word"),
                (After("-e"), "SLACK_TOKEN=word"),
                (After("-c"), "server --password word"),
                (After("-y"), "ghp_onlylowercaseletters"),
                (Program, "PGPASSWORD=word psql"),
                (Named("GITHUB_PAT"), "server"),
                (Named("LOGIN"), "swordfish"),
                (Named("MODE"), "hunter2"),
                (Named("ODBC"), "Server=db;Pwd=word"),
                (Named("DATABASE_URL"), "postgres://app:p@ss/w@db/app"),
                (Named("url"), "https://example.com/mcp?id=word"),
                (Named("url"), "https://example.com/swordfish/mcp"),
                (Named("url"), "https://word@example.com/mcp"),
                (Named("url"), "https://a8f3k2j9x1.example.com/mcp"),
                (Named("url"), "https://example.com/mcp#word"),
            ],
        );
    }

    #[test]
    fn what_most_entries_hold_is_plain() {
        check(
            true,
            &[
                (Program, "npx"),
                (Program, "python3"),
                (Program, r"C:\tools\server.exe"),
                (After("npx"), "-y"),
                (After("-y"), "@modelcontextprotocol/server-filesystem@2026.8.31"),
                (After("-y"), "@upstash/context7-mcp"),
                (After("npx"), "shadcn@latest"),
                (After("uvx"), "awslabs.core-mcp-server"),
                (After("--rm"), "ghcr.io/github/github-mcp-server:latest"),
                (After("--from"), "git+https://github.com/owner/name"),
                (After("db-mcp"), "stdio"),
                (After("db-mcp"), "."),
                (After("artisan"), "boost:mcp"),
                (Named("url"), "https://example.com/mcp?read_only=true&features=docs"),
                (After("node"), "dist/index.js"),
                (After("node"), "§/tools/main"),
                (After("--port"), "8080"),
                (After("db-mcp"), "--browser=firefox"),
                (After("--no-auth"), "--verbose"),
                (After("-e"), "GITHUB_TOKEN"),
                (After("--header"), "Authorization: Bearer §"),
                (Named("TOKEN"), "§"),
                (Named("AWS_REGION"), "us-east-1"),
                (Named("DATABASE_URL"), "postgres://app:§@db:5432/app"),
                (Named("url"), "https://mcp.example.com:8443/v1/mcp?key=§"),
                (Named("url"), "http://127.0.0.1:3000/sse"),
            ],
        );
    }
}
