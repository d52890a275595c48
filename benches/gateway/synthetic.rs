//! A team's rules and an agent's calls, made up from a seed.
//!
//! Words are as unevenly common as in prose (Zipf's law), and calls take theirs from the rules. So a
//! call meets long lists in the index, as a real one does.

use std::path::Path;

use tempfile::TempDir;

const VOCABULARY: f64 = 30_000.0;
const SYLLABLES: [&str; 20] = [
    "ba", "ke", "mi", "no", "pu", "ra", "si", "to", "vu", "dor", "fen", "gal", "hul", "jan", "lom",
    "mer", "nix", "pol", "tar", "zum",
];
const GRAMMAR: [&str; 8] = ["the", "a", "of", "to", "is", "and", "before", "with"];
const CALLS: usize = 200;
pub(crate) const TOOLS: [&str; 4] = ["read_file", "search_issues", "run_query", "update_record"];

pub(crate) struct Team {
    folder: TempDir,
    /// Names and texts.
    pub(crate) rules: Vec<(String, String)>,
    pub(crate) calls: Vec<Call>,
    pub(crate) tasks: Vec<String>,
}

pub(crate) struct Call {
    pub(crate) tool: &'static str,
    pub(crate) arguments: [(&'static str, String); 2],
    /// The rule that it was made from.
    pub(crate) rule: String,
}

/// A linear congruential generator: the same numbers on every machine and with every release.
struct Dice(u64);

impl Team {
    /// Rules of about 1 KB. Twenty are holds, one in four more has a scope, and one in ten keywords.
    pub(crate) fn new(count: usize) -> anyhow::Result<Self> {
        let mut dice = Dice(7);
        let subjects: Vec<String> = (0..count).map(|_| dice.subject()).collect();
        let rule = |(number, subject): (usize, &String)| (name(number), dice.rule(number, subject));
        let rules: Vec<_> = subjects.iter().enumerate().map(rule).collect();

        // Every twentieth rule, from the tenth on, has no scope.
        let unscoped = |call: usize| (call * 20 + 10) % count;
        let call = |number: usize| Call {
            tool: TOOLS[number % TOOLS.len()],
            arguments: [
                ("path", format!("src/{}/{}.rs", dice.word(), dice.word())),
                ("query", format!("{} {}", subjects[unscoped(number)], dice.word())),
            ],
            rule: name(unscoped(number)),
        };
        let calls = (0..CALLS).filter(|_| count > 0).map(call).collect();
        let task = |number| format!("{} {}", subjects[unscoped(number)], dice.prose(30));
        let tasks = (0..CALLS).filter(|_| count > 0).map(task).collect();

        let folder = tempfile::tempdir()?;
        let place = folder.path().join(".briefgate/rules");
        std::fs::create_dir_all(&place)?;
        for (name, text) in &rules {
            std::fs::write(place.join(format!("{name}.md")), text)?;
        }
        Ok(Self { folder, rules, calls, tasks })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

/// Source code of that size. JSON escapes its quotes and line breaks, which is work for any reader.
pub(crate) fn file_of(bytes: usize) -> String {
    let mut dice = Dice(11);
    let mut file = String::new();
    while file.len() < bytes {
        let [name, function, text] = [(); 3].map(|()| dice.word());
        file += &format!("    let {name} = {function}(\"{text}\"); // {}\n", dice.prose(4));
    }
    file.truncate(bytes);
    file
}

fn name(number: usize) -> String {
    format!("rule-{number:05}")
}

impl Dice {
    /// From 0 up to 1.
    fn roll(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// The chance of a word falls with its rank.
    fn word(&mut self) -> String {
        spell(VOCABULARY.powf(self.roll()) as usize)
    }

    /// Three words, any as likely as another.
    fn subject(&mut self) -> String {
        [(); 3].map(|()| spell((VOCABULARY * self.roll()) as usize)).join(" ")
    }

    fn prose(&mut self, words: usize) -> String {
        let word = |place: usize| match place % 3 {
            1 => GRAMMAR[(self.roll() * GRAMMAR.len() as f64) as usize].to_owned(),
            _ => self.word() + if place % 12 == 11 { "." } else { "" },
        };
        (0..words).map(word).collect::<Vec<_>>().join(" ")
    }

    fn rule(&mut self, number: usize, subject: &str) -> String {
        let word = spell(1_000 + number);
        let setting = match number % 20 {
            _ if number == 0 => "always: true".to_owned(),
            8 | 9 if number < 200 => format!(
                "tools: [run_query, native/shell]\nwhen: {{ '*': '(?i)\\bdrop\\s+{word}\\b' }}\naction: hold"
            ),
            1 | 2 => format!("tools: [\"{word}_*\"]"),
            3 | 4 => format!("paths: [\"src/{word}/**/*.rs\"]"),
            5 => format!("tools: [{word}]\nwhen: {{ query: '(?i)\\b{word}\\b' }}"),
            6 | 7 => format!("keywords: [{word}]"),
            _ => "priority: 5".to_owned(),
        };
        let opening = self.prose(72);
        let rest = format!("\n## {}\n\n{}\n", self.word(), self.prose(72));
        format!("---\ndescription: {subject}\n{setting}\n---\n# {subject}\n\n{opening}\n{rest}")
    }
}

/// A word for each number, and longer ones for greater numbers.
fn spell(number: usize) -> String {
    let digits = std::iter::successors(Some(number + SYLLABLES.len()), |rest| {
        Some(rest / SYLLABLES.len()).filter(|&rest| rest > 0)
    });
    digits.map(|rest| SYLLABLES[rest % SYLLABLES.len()]).collect()
}
