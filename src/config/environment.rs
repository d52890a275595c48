//! What a server gets from our environment: the variables that programs need, and the program
//! itself from `PATH`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::secrets::{Label, is_plain, names_secret, secrets_in};
use crate::agents::Inheritance;

/// The variable that is always the project's root.
pub(crate) const ROOT: &str = "BRIEFGATE_ROOT";
/// Begins the variables that a client sets for us on behalf of one server. No server inherits them.
pub(crate) const OUR_PREFIX: &str = "BRIEFGATE_";
/// The variable that lists others which no server inherits, between commas.
pub(crate) const WITHHOLD: &str = "BRIEFGATE_WITHHOLD";

/// Our environment holds every server's secrets, so by default a server inherits only these.
/// They are compared in upper case, and a `*` at the end stands for any ending.
const INHERITED: &[&str] = &[
    // Who and where the user is.
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TZ",
    "TMPDIR",
    "TMP",
    "TEMP",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "XDG_*",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "__CF_USER_TEXT_ENCODING",
    // The same on Windows.
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES*",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
    // Proxies and certificates.
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NIX_SSL_CERT_FILE",
    "GIT_SSL_CAINFO",
    "AWS_CA_BUNDLE",
    "PIP_CERT",
    "UV_NATIVE_TLS",
    // Where toolchains and their version managers live.
    "LD_LIBRARY_PATH",
    "JAVA_HOME",
    "DOTNET_ROOT",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "GOPATH",
    "GOROOT",
    "NVM_DIR",
    "VOLTA_HOME",
    "PYENV_ROOT",
    "ASDF_DIR",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
    "NPM_CONFIG_CACHE",
    "UV_CACHE_DIR",
    "DOCKER_HOST",
];

/// Shorter values are too likely to turn up in a message by chance.
pub(super) const SHORTEST_SECRET: usize = 6;

pub(super) fn inherited(inheritance: Inheritance) -> Vec<(OsString, OsString)> {
    let withheld = std::env::var(WITHHOLD).unwrap_or_default();
    let is_given = |name: &str| match inheritance {
        _ if withheld.split(',').any(|withheld| withheld.trim() == name) => false,
        _ if name.starts_with(OUR_PREFIX) => false,
        Inheritance::General => is_inherited(name),
        Inheritance::AllButSecrets => is_inherited(name) || !names_secret(name),
        Inheritance::All => true,
    };
    std::env::vars_os().filter(|(name, _)| is_given(&name.to_string_lossy())).collect()
}

pub(crate) fn is_inherited(name: &str) -> bool {
    let name = name.to_uppercase();
    INHERITED
        .iter()
        .any(|&known| known.strip_suffix('*').map_or(name == known, |s| name.starts_with(s)))
}

/// What to blank out of a server's words, among the variables that it inherits. Nobody wrote these
/// for the server, so only those count that have a secret's name, or a password in an address.
pub(super) fn inherited_secrets(env: &[(OsString, OsString)]) -> Vec<String> {
    let texts = env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let is_secret = |&(name, value): &(&str, &str)| {
        let has_password = value.split_once('@').is_some_and(|(user, _)| user.contains(':'));
        let is_path = Path::new(value).is_absolute() && Path::new(value).exists();
        value.len() >= SHORTEST_SECRET && (has_password || names_secret(name)) && !is_path
    };
    let secrets =
        texts.filter(is_secret).map(|(name, value)| secrets_in(Label::Named(name), value));
    secrets.flatten().filter(|secret| secret.len() >= SHORTEST_SECRET).collect()
}

/// `path` taken from `base`, or from the home folder if it begins with `~/`.
pub(super) fn absolute(path: &Path, base: &Path) -> PathBuf {
    let in_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or_else(|| base.join(path), |(rest, home)| home.join(rest)).components().collect()
}

/// The file that a command names. The error says what is wrong and what to do.
pub(super) fn find_program(
    command: &OsStr,
    base: &Path,
    env: &[(OsString, OsString)],
) -> Result<PathBuf, (String, &'static str)> {
    let has_folder = command.to_string_lossy().contains(std::path::is_separator);
    let search = env
        .iter()
        .rfind(|(name, _)| name == "PATH" || cfg!(windows) && name.eq_ignore_ascii_case("PATH"))
        .map(|(_, value)| value.as_os_str());
    let candidates: Vec<PathBuf> = if has_folder {
        vec![absolute(Path::new(command), base)]
    } else {
        let folders = std::env::split_paths(search.unwrap_or(OsStr::new("/usr/bin:/bin")));
        folders.map(|folder| base.join(folder).join(command)).collect()
    };
    if let Some(program) = candidates.iter().find_map(|path| which::which(path).ok()) {
        return Ok(program);
    }
    let command = command.to_string_lossy();
    let (program, has_more) =
        command.split_once(' ').map_or((&*command, false), |(p, _)| (p, true));
    let file = program.rsplit(std::path::is_separator).next().unwrap_or_default();
    let more = if has_more { " …" } else { "" };
    let shown = match [program, file].map(|text| is_plain(Label::Program, text)) {
        [true, _] => format!("the command `{program}{more}`"),
        [_, true] => format!("the command `…/{file}{more}`"),
        _ => "the command".to_owned(),
    };
    Err(if candidates.iter().any(|path| path.is_file()) {
        (format!("{shown} is not executable"), "run `chmod +x` on it")
    } else if has_more {
        (
            format!("{shown} was not found"),
            "give the program alone, and each of its arguments separately",
        )
    } else {
        (
            format!("{shown} was not found"),
            "install it, or give its full path: a client may start briefgate with a shorter PATH than your shell's",
        )
    })
}
