//! The words by which a value, or the name that it is given under, shows what it is.

use briefgate_gate::is_secret_name;

/// Words that a config's names have for secrets, beyond those of a call's arguments.
const SECRET_WORDS: &str = "p key keys pat pass pin pw auth dsn sig signature session webhook";
const SECRET_ENDINGS: &[&str] = &["key", "token", "secret", "password"];

/// The last words of names whose values are settings, as in `AWS_REGION` or `--log-level`.
const SETTINGS: &str = "accept browser caps channel cluster context cwd database debug device dir \
    directory encoding env environment extra features filter folder format from group host \
    hostname lang language level limit locale m matcher mode model ms name namespace network only \
    org package path platform port profile project protocol provider python region root schema \
    size stage timeout tools toolsets transport tz unbuffered version with workspace zone";

/// Commands, and parts of addresses, that many servers have in common.
const KNOWN: &str = "agent api app artisan bash beta boost briefgate browser bun callback cli client \
    command context cwd debug deno dev dlx docker docs error exec gateway hook http https index \
    info init json latest local localhost main mcp message messages mode neo node npm npx oauth \
    off on pnpm public python readonly remote rpc run serve server sh sqlite sse start stdio \
    stream streamable tool tools tsx uv uvx warn x yarn";

pub(crate) fn names_secret(name: &str) -> bool {
    let is_secret = |word: &str| {
        is_among(word, SECRET_WORDS) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
    };
    is_secret_name(name) || runs(&name.to_lowercase()).any(is_secret)
}

pub(super) fn names_setting(name: &str) -> bool {
    runs(&name.to_lowercase()).last().is_some_and(|word| is_among(word, SETTINGS))
}

/// Whether each stretch of letters and digits is a well-known word, or a version such as `v1`.
pub(super) fn are_known(text: &str) -> bool {
    let is_version = |run: &str| run.strip_prefix('v').is_some_and(|n| n.parse::<u8>().is_ok());
    runs(text).all(|run| is_among(run, KNOWN) || is_version(run))
}

/// Whether each stretch of letters and digits reads as a word or a small number. Keys and most
/// passwords do not.
pub(super) fn are_words(text: &str) -> bool {
    const LONGEST_WORD: usize = 20;
    const LONGEST_NUMBER: usize = 5;
    runs(text).all(|run| match run.find(|c: char| c.is_ascii_digit()) {
        None => {
            // Camel case has at least two small letters after each capital.
            let mut humps = run.split(|c: char| c.is_ascii_uppercase()).skip(1);
            let is_cased = run == run.to_uppercase() || humps.all(|hump| hump.len() >= 2);
            is_cased && run.len() <= LONGEST_WORD
        }
        Some(_) if run.parse::<u32>().is_ok() => run.len() <= LONGEST_NUMBER,
        // `k8s`, or `python3`.
        Some(digit) => run.len() <= 3 || (is_among(&run[..digit], KNOWN) && run.len() <= digit + 2),
    })
}

/// The stretches of letters and digits.
pub(super) fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty())
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}
