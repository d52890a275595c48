//! `[state]` and `[telemetry]`, which only a gateway on HTTP acts on.

use briefgate_gate::Problem;
use http::HeaderMap;
use url::Url;

use super::source::Source;
use super::table::{Located, Table, each, flag, name_and_value, string};
use super::variables::Variables;

/// As it is written.
#[derive(Debug, Default)]
pub(super) struct Entry {
    redis: Option<Located<String>>,
    collector: Option<Located<String>>,
    headers: Vec<(String, Located<String>)>,
    has_json_logs: bool,
}

/// A variable that is not set is no problem for the commands that do not need it.
#[derive(Default, Clone, PartialEq)]
pub(crate) struct Team {
    pub(crate) redis: Option<Result<Url, Problem>>,
    pub(crate) collector: Option<Result<Collector, Problem>>,
    pub(crate) has_json_logs: bool,
}

/// Where spans go.
#[derive(Clone, PartialEq)]
pub(crate) struct Collector {
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
}

impl Team {
    /// What would keep a gateway on HTTP from starting.
    pub(crate) fn problems(&self) -> impl Iterator<Item = Problem> {
        let redis = self.redis.clone().and_then(Result::err);
        redis.into_iter().chain(self.collector.clone().and_then(Result::err))
    }
}

impl Entry {
    /// From the file's top.
    pub(super) fn read(top: &mut Table<'_>) -> Self {
        let redis = top.table("state", |state| state.get("url", string));
        top.table("telemetry", |table| Self {
            redis: redis.clone(),
            collector: table.get("traces_url", string),
            headers: table.get("headers", each(name_and_value)).unwrap_or_default(),
            has_json_logs: table.get("json_logs", flag).unwrap_or(false),
        })
    }

    pub(super) fn resolve(&self, variables: &Variables<'_>, source: &Source) -> Team {
        let url = |text, schemes: [&str; 2], example: &str| {
            let url = Url::parse(&variables.expand_url(text, &mut Vec::new())?).ok();
            let is_right = |url: &Url| schemes.contains(&url.scheme()) && url.has_host();
            url.filter(is_right).ok_or_else(|| {
                let message = format!("this is no {} URL", schemes.join(" or "));
                Problem::error(text.line, message, format!("write one such as \"{example}\""))
            })
        };
        let collector = |text| {
            let headers = variables.headers(&self.headers, &mut Vec::new())?;
            let url = url(text, ["http", "https"], "http://collector:4318/v1/traces")?;
            Ok(Collector { url, headers })
        };
        let redis = |text| url(text, ["redis", "rediss"], "rediss://:${PASSWORD}@host:6379/0");
        let place = |problem| source.place(problem);
        Team {
            redis: self.redis.as_ref().map(|text| redis(text).map_err(place)),
            collector: self.collector.as_ref().map(|text| collector(text).map_err(place)),
            has_json_logs: self.has_json_logs,
        }
    }
}

/// URLs and headers may hold secrets.
impl std::fmt::Debug for Team {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Team")
    }
}
