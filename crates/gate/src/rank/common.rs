//! What is known about a word before any rule is read.
//!
//! A team may have five rules, and five texts cannot tell a rare word from a common one. These lists
//! stand in for the statistics that a large collection would give.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::language::{Language, stem};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Commonness {
    /// Grammar, or a number or id: says nothing about a subject.
    Meaningless,
    /// Turns up in calls and prose on any subject.
    Everyday,
    Telling,
}

impl Commonness {
    /// What such a word counts for, in a query or in a rule's topic.
    pub(super) fn weight(self) -> f32 {
        match self {
            Self::Meaningless => 0.0,
            Self::Everyday => 0.4,
            Self::Telling => 1.0,
        }
    }
}

const ENGLISH_GRAMMAR: &str = "\
    a about above after again all also am an and any are aren as at be because been before being \
    below between both but by can cannot could did didn do does doesn doing don down during each \
    either else etc few for from further had has have having he her here hers him his how however i \
    if in into is isn it its itself just ll may me might more most much must my myself no nor not now \
    of off on once only onto or other our ours out over own per please re same shall she should so \
    some such than that the their theirs them then there these they this those through to too under \
    until up upon us ve very via was wasn we were what when where whether which while who whom whose \
    why will with within without won would yes yet you your yours hi hello thanks thank";

const GERMAN_GRAMMAR: &str = "\
    aber als auch auf aus bei bitte das dass dem den der des die durch ein eine einem einen einer für \
    ich im immer ist kann mit muss nach nicht nie noch nur oder sich sie sind soll über um und vom von \
    vor wenn werden wie wir wird zu zum zur";

const RUSSIAN_GRAMMAR: &str = "\
    без бы быть во все всегда вы да для до его если же за из или как когда ли мне мы на над не нет ни \
    никогда но нужно об он она они от перед по под после при со так то только что чтобы это";

const EVERYDAY: &str = "\
    add args argument call change check com command content create current data default detail dev dir \
    directory done edit execute false field file find first folder get give go good help home http \
    https id info input item keep key know last let like line list local look make md name need new \
    next note null number object one open option output param parameter path provide put read readme result \
    return run save see set show src start string take task tell temp text thing time tmp tool true \
    try two txt type update url use user usr value var want way work write www";

static STEMS: LazyLock<HashMap<String, Commonness>> = LazyLock::new(|| {
    let lists = [
        (EVERYDAY, Language::English, Commonness::Everyday),
        (ENGLISH_GRAMMAR, Language::English, Commonness::Meaningless),
        (GERMAN_GRAMMAR, Language::German, Commonness::Meaningless),
        (RUSSIAN_GRAMMAR, Language::English, Commonness::Meaningless),
    ];
    let entries = lists.into_iter().flat_map(|(words, language, commonness)| {
        words.split_whitespace().map(move |word| (stem(word, language).into_owned(), commonness))
    });
    entries.collect()
});

pub(super) fn of_stem(stem: &str) -> Commonness {
    let digits = stem.chars().filter(|c| c.is_numeric()).count();
    let is_one_letter = stem.len() <= 2 && stem.chars().count() == 1;
    // `s3`, `k8s` and `sha256` are names. `7f3a9c1` and `2024` are not.
    let is_id = digits > 3 || (digits > 0 && (digits == stem.chars().count() || stem.len() > 8));
    if is_one_letter || is_id {
        return Commonness::Meaningless;
    }
    STEMS.get(stem).copied().unwrap_or(Commonness::Telling)
}
