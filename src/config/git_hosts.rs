//! Which hosts may be sent the variables in a git source's URL.
//!
//! Someone who checks a cloned project has not agreed to what its config does. So the list comes
//! from our own environment, and never from a file of the project.

const VARIABLE: &str = "BRIEFGATE_GIT_HOSTS";

/// What the user has to do before this URL may be fetched, if anything. `written` is the source as
/// the config has it.
pub(super) fn missing_consent(url: &str, written: &str) -> Option<String> {
    // A third slash would begin the name of another machine on Windows.
    if url.strip_prefix("file:///").is_some_and(|path| !path.starts_with(['/', '\\', '%'])) {
        return None;
    }
    let Some((host, with_port)) = host_of(url) else {
        return Some(format!("write its host plainly, and list that in {VARIABLE}"));
    };
    let listed = std::env::var(VARIABLE).unwrap_or_default();
    let is_it =
        |entry: &str| [host, with_port].iter().any(|spelling| spelling.eq_ignore_ascii_case(entry));
    if listed.split([',', ' ']).any(is_it) {
        return None;
    }
    // A host that comes from a variable may itself be the secret.
    Some(match written.contains(host) {
        true => format!("if you trust {host} with it, add that host to {VARIABLE}"),
        false => format!("if you trust the URL's host with it, add that host to {VARIABLE}"),
    })
}

/// The host, without and with its port. `None` for a URL in which git, curl or ssh might find
/// another host than we do.
fn host_of(url: &str) -> Option<(&str, &str)> {
    let (scheme, (authority, path)) = match url.split_once("://") {
        Some((scheme, rest)) => (scheme, rest.split_once('/').unwrap_or((rest, ""))),
        None => ("ssh", url.split_once(':')?),
    };
    let (credentials, with_port) = authority.split_once('@').unwrap_or(("", authority));
    let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let host = with_port.rsplit_once(':').filter(|(_, port)| is_port(port));
    let host = host.map_or(with_port, |(host, _)| host);

    let has_only = |text: &str, marks: &str| {
        text.chars().all(|character| character.is_ascii_alphanumeric() || marks.contains(character))
    };
    let is_plain_host = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => !host.is_empty() && has_only(host, "-._"),
    };
    // Outside HTTP, git decodes the whole URL first, and takes a `[…]` anywhere in it for the host.
    let is_plain_rest = match scheme {
        "http" | "https" => has_only(credentials, "-._~:%+="),
        "ssh" | "git" => has_only(credentials, "-._~") && !path.contains(['%', '[']),
        _ => false,
    };
    (is_plain_host && is_plain_rest).then_some((host, with_port))
}

#[cfg(test)]
mod tests {
    use super::host_of;

    #[test]
    fn a_host_is_known_only_where_every_program_finds_the_same() {
        for (url, host) in [
            ("https://me:a%2Fb@good.test:8443/rules.git", Some("good.test")),
            ("ssh://git@[::1]:22/rules.git", Some("[::1]")),
            ("git@good.test:team/rules.git", Some("good.test")),
            ("https://good.test@other.test/", Some("other.test")),
            (r"https://good.test\@other.test/", None),
            ("https://other.test?@good.test/", None),
            ("https://a@other.test@good.test/", None),
            ("ssh://other.test%2F@good.test/", None),
            ("ssh://good.test/@[other.test]/", None),
            ("git@good.test:@[other.test]:a", None),
        ] {
            assert_eq!(host_of(url).map(|(host, _)| host), host, "{url}");
        }
    }
}
