//! All of a project's rules at one moment. A set never changes: when a file does, a new one is built.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use briefgate_shell::Limit;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::call::{Call, Root};
use crate::rank::Ranker;
use crate::rule::{Action, BrokenStop, Rule, is_repair};
use crate::scope::{KnownTool, Order, Scope, Sieve, Trial};
use crate::template::Template;
use crate::words::words;

/// Its serialized form is the hook's cache, which only the same build of the program reads.
/// A set that is read back points into those bytes.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct RuleSet {
    /// In order of name. A rule's place here is its number everywhere else.
    rules: Vec<Arc<Rule>>,
    templates: Vec<(Template, Arc<Rule>)>,
    by_id: HashMap<u64, usize>,
    /// The rules whose names are identifiers, such as an alert's `KubePodCrashLooping`.
    by_identifier: HashMap<String, usize>,
    /// The rules that have a scope or are `always`, and so can apply without any ranking.
    pub(crate) unranked: Vec<usize>,
    /// That of each of those.
    pub(crate) sieves: Vec<Sieve>,
    /// The rules that are judged by a call's result, and when the agent ends its turn.
    pub(crate) by_output: Vec<usize>,
    pub(crate) at_finish: Vec<usize>,
    /// The rules that have `requires` or `since`.
    ordered: Vec<usize>,
    /// The rules with `observe`, as a set of their own. So no agent can come across one.
    observed: Option<Arc<Self>>,
    /// The rules that hold, ask or deny.
    stopping: Vec<usize>,
    broken: Vec<Arc<BrokenStop>>,
    /// The rules that this set's caller may not see. They have no number.
    hidden: Vec<Arc<Rule>>,
    hidden_stops: Option<Box<Self>>,
    pub(crate) root: Root,
    ranker: LazyRanker,
    #[serde(skip)]
    folders: OnceLock<Vec<(String, usize)>>,
    is_loading: bool,
}

/// Building the index takes longer than parsing the rules, so it waits until it is needed.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Option<Ranker>", bound(deserialize = "'de: 'static"))]
struct LazyRanker(OnceLock<Ranker>);

impl RuleSet {
    /// The rules' names must differ.
    pub fn new(rules: Vec<Arc<Rule>>, root: Root) -> Self {
        let (observed, rules): (Vec<_>, _) = rules.into_iter().partition(|rule| rule.is_observed);
        let observed = (!observed.is_empty()).then(|| Arc::new(Self::of(observed, root.clone())));
        Self { observed, ..Self::of(rules, root) }
    }

    fn of(mut rules: Vec<Arc<Rule>>, root: Root) -> Self {
        rules.sort_by(|a, b| a.name.cmp(&b.name));
        let mut set = Self { root, ..Self::default() };
        for rule in rules {
            if let Some(template) = Template::named(&rule.name) {
                set.templates.push((template, rule));
                continue;
            }
            let number = set.rules.len();
            if rule.scope.is_at_finish() {
                set.at_finish.push(number);
            } else if !rule.scope.output.is_empty() {
                set.by_output.push(number);
            } else if rule.always || !rule.scope.is_empty() {
                set.unranked.push(number);
                set.sieves.push(Sieve::of_scope(&rule.scope));
                set.stopping.extend((rule.action != Action::Brief).then_some(number));
            }
            set.ordered.extend(rule.scope.order.is_some().then_some(number));
            set.by_id.insert(rule.id, number);
            let name =
                rule.name.rsplit('/').next().filter(|name| is_identifier(name) && !rule.manual);
            set.by_identifier.extend(name.map(|name| (name.to_owned(), number)));
            set.rules.push(rule);
        }
        set
    }

    pub fn with_broken(self, broken: Vec<BrokenStop>) -> Self {
        Self { broken: broken.into_iter().map(Arc::new).collect(), ..self }
    }

    pub fn observed(&self) -> Option<&Self> {
        self.observed.as_deref()
    }

    /// The set as it would be if no rule were only observed.
    pub fn with_observed_on(&self) -> Self {
        let sets = [self].into_iter().chain(self.observed());
        let rules = sets.flat_map(|set| set.rules.iter().cloned()).collect();
        let (templates, broken) = (self.templates.clone(), self.broken.clone());
        Self { templates, broken, ..Self::of(rules, self.root.clone()) }
    }

    /// Whether some rule goes by a worktree's history, which outlasts a conversation.
    pub fn has_since(&self) -> bool {
        self.with_order().any(|(_, order)| order.since.is_some())
    }

    /// Every rule, whether or not it is only observed, with its set and its number there.
    pub fn all(&self) -> impl Iterator<Item = (&Self, usize, &Rule)> {
        let sets = [self].into_iter().chain(self.observed());
        sets.flat_map(|set| {
            set.rules.iter().enumerate().map(move |(number, rule)| (set, number, &**rule))
        })
    }

    /// Whether some rule is judged when the agent ends its turn.
    pub fn has_rules_at_finish(&self) -> bool {
        !self.at_finish.is_empty()
    }

    /// The rules about order, with those that are observed or hidden.
    pub(crate) fn with_order(&self) -> impl Iterator<Item = (&Rule, &Order)> {
        let sets = [self].into_iter().chain(self.observed()).chain(self.hidden_stops());
        let rules = sets.flat_map(|set| set.ordered.iter().map(|&rule| &set.rules[rule]));
        rules.filter_map(|rule| Some((&**rule, rule.scope.order.as_deref()?)))
    }

    pub fn root(&self) -> &Root {
        &self.root
    }

    /// Stands in for a set that is still loading. It has only templates, yet does not count as empty.
    pub fn incomplete(templates: Vec<Arc<Rule>>) -> Self {
        Self { is_loading: true, ..Self::new(templates, Root::default()) }
    }

    /// The numbers of the rules that a caller in these groups may not see.
    pub fn hidden_from(&self, groups: &[String]) -> Vec<usize> {
        let is_shown = |rule: &Rule| {
            rule.groups.is_empty() || rule.groups.iter().any(|group| groups.contains(group))
        };
        (0..self.rules.len()).filter(|&rule| !is_shown(&self[rule])).collect()
    }

    /// The set without the rules that [`Self::hidden_from`] gave. Those that stop calls still do.
    pub fn hiding(&self, hidden: &[usize]) -> Self {
        let shown = (0..self.rules.len()).filter(|rule| hidden.binary_search(rule).is_err());
        let copy = |rule: usize| Arc::clone(&self.rules[rule]);
        let stops = Vec::from_iter(
            hidden.iter().filter(|it| self.stopping.binary_search(it).is_ok()).copied().map(copy),
        );
        Self {
            hidden_stops: (!stops.is_empty()).then(|| Box::new(Self::of(stops, self.root.clone()))),
            templates: self.templates.clone(),
            broken: self.broken.clone(),
            hidden: hidden.iter().copied().map(copy).collect(),
            is_loading: self.is_loading,
            observed: self.observed.clone(),
            ..Self::new(shown.map(copy).collect(), self.root.clone())
        }
    }

    /// The rules that this set's caller may not see and that stop calls, if there are any.
    pub fn hidden_stops(&self) -> Option<&Self> {
        self.hidden_stops.as_deref()
    }

    /// The mistakes in the broken stops that might cover this call, unless it repairs them.
    pub(crate) fn broken_for(&self, call: &Call<'_>) -> Vec<Arc<BrokenStop>> {
        let covering = self.broken.iter().filter(|stop| stop.covers(call, &self.root));
        let mut covering = Vec::from_iter(covering.cloned());
        if !covering.is_empty() && is_repair(&self.broken, call, &self.root) {
            covering.clear();
        }
        covering
    }

    /// The limit that a call is past, if a stop might apply to the part that was not looked at.
    pub fn limit_passed_by(&self, call: &Call<'_>) -> Option<Limit> {
        let is_undecided = self.stop_scopes().any(|scope| self.trial(scope, call).is_undecided());
        is_undecided.then(|| call.effects(&self.root).passed_limit)?
    }

    pub(crate) fn trial<'a>(&'a self, scope: &'a Scope, call: &'a Call<'a>) -> Trial<'a> {
        Trial { scope, call, root: &self.root }
    }

    fn stop_scopes(&self) -> impl Iterator<Item = &Scope> {
        let sound = self
            .stopping()
            .chain(self.hidden_stops().into_iter().flat_map(Self::stopping))
            .map(|rule| &rule.scope);
        sound.chain(self.broken.iter().map(|stop| &stop.scope))
    }

    /// Whether a text, such as a file in a skill's folder, has a hidden rule in it.
    pub fn contains_hidden_rule(&self, text: &str) -> bool {
        self.hidden.iter().any(|rule| rule.body.lines().all(|line| text.contains(line)))
    }

    pub fn is_complete(&self) -> bool {
        !self.is_loading
    }

    /// Every rule that can be briefed, in order of name. Templates are not among them.
    pub fn rules(&self) -> &[Arc<Rule>] {
        &self.rules
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
            && self.broken.is_empty()
            && self.is_complete()
            && self.hidden_stops.is_none()
    }

    /// The rules that hold, ask or deny.
    pub fn stopping(&self) -> impl Iterator<Item = &Rule> {
        self.stopping.iter().map(|&rule| &self[rule])
    }

    pub fn has_stops(&self) -> bool {
        self.stop_scopes().next().is_some()
    }

    /// Whether some call of this tool could be stopped.
    pub fn may_stop(&self, call: &Call<'_>) -> bool {
        self.stop_scopes().any(|scope| scope.admits(call))
    }

    /// Whether some call of this tool could be held, with arguments that it declares or not.
    pub fn may_hold_call(&self, call: &Call<'_>) -> bool {
        self.stopping().any(|rule| rule.action == Action::Hold && rule.scope.admits(call))
    }

    /// Whether the tool needs an argument for a receipt.
    pub fn may_hold(&self, tool: &KnownTool) -> bool {
        self.stopping().any(|rule| rule.action == Action::Hold && rule.scope.reaches(tool))
    }

    /// The rules that the beginning of a result names. There are none if it is a list of many.
    pub fn named_in(&self, json: &[u8]) -> Vec<usize> {
        const REACH: usize = 64 << 10;
        const MOST: usize = 3;
        let reach = if self.by_identifier.is_empty() { 0 } else { json.len().min(REACH) };
        let mut named = Vec::new();
        // The letter after a backslash belongs to an escape, such as `\n`.
        for (at, part) in json[..reach].split(|&byte| byte == b'\\').enumerate() {
            let text = part.get(usize::from(at > 0)..).unwrap_or_default();
            for word in text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_') {
                let rule = str::from_utf8(word).ok().and_then(|word| self.by_identifier.get(word));
                named.extend(rule.filter(|rule| named.len() <= MOST && !named.contains(*rule)));
            }
        }
        if named.len() > MOST { Vec::new() } else { named }
    }

    /// The number of the rule with this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.rules.binary_search_by(|rule| rule.name.as_str().cmp(name)).ok()
    }

    /// The project's text for a template, or else the built-in one.
    pub fn template(&self, template: Template) -> &str {
        self.custom_template(template).map_or(template.built_in(), |rule| &rule.body)
    }

    pub(crate) fn custom_template(&self, template: Template) -> Option<&Rule> {
        self.templates.iter().find(|(kind, _)| *kind == template).map(|(_, rule)| &**rule)
    }

    /// Builds the index now, which the first selection would otherwise wait for.
    pub fn prepare(&self) {
        self.ranker();
    }

    /// The folders that the rules are kept in, each with how many it has, the fullest first.
    pub(crate) fn folders(&self) -> &[(String, usize)] {
        self.folders.get_or_init(|| {
            let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
            self.rules.iter().for_each(|rule| *counts.entry(rule.folder()).or_default() += 1);
            let mut folders =
                Vec::from_iter(counts.into_iter().map(|(name, n)| (name.to_owned(), n)));
            folders.sort_by_key(|&(_, count)| Reverse(count));
            folders
        })
    }

    pub(crate) fn ranker(&self) -> &Ranker {
        self.ranker.0.get_or_init(|| Ranker::new(&self.rules))
    }

    pub(crate) fn find_id(&self, id: u64) -> Option<usize> {
        self.by_id.get(&id).copied()
    }
}

/// Two or more words that are run together, which no ordinary text has by chance.
fn is_identifier(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && words(name).nth(1).is_some()
}

impl Serialize for LazyRanker {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.get().serialize(serializer)
    }
}

impl From<Option<Ranker>> for LazyRanker {
    fn from(ranker: Option<Ranker>) -> Self {
        Self(ranker.map(OnceLock::from).unwrap_or_default())
    }
}

impl std::ops::Index<usize> for RuleSet {
    type Output = Rule;

    fn index(&self, number: usize) -> &Rule {
        &self.rules[number]
    }
}
