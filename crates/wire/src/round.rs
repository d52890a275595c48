//! `input_required`: the result with which a modern server asks its client something, and the
//! retry that brings the answers. A legacy server asks with requests of its own.

use crate::edit::Edits;
use crate::json::Json;
use crate::message::Message;
use crate::text::quote;

/// The methods that may be answered with `input_required`.
pub const METHODS: &[&str] = &["tools/call", "prompts/get", "resources/read"];

#[derive(Clone, Copy)]
pub struct Round<'a>(Json<'a>);

impl<'a> Round<'a> {
    pub fn read(response: &'a Message) -> Option<Self> {
        let result = response.result()?;
        result.get("resultType")?.is_text("input_required").then_some(Self(result))
    }

    /// Each question's key, and its `method` and `params`.
    pub fn questions(self) -> impl Iterator<Item = (Json<'a>, Json<'a>)> {
        self.0.get("inputRequests").into_iter().flat_map(Json::members)
    }

    /// Makes `request` the retry that answers this round. `answers` are in the order of its questions.
    pub fn retry(self, request: &Message, answers: &[Json<'_>], edits: &mut Edits) {
        let Some(params) = request.params().filter(|params| params.is_object()) else { return };
        let members =
            self.questions().zip(answers).map(|((key, _), answer)| format!("{key:?}:{answer:?}"));
        let members: Vec<String> = members.collect();
        if !members.is_empty() {
            edits.set(params, "inputResponses", &format!("{{{}}}", members.join(",")));
        }
        if let Some(state) = self.0.get("requestState") {
            edits.set(params, "requestState", &state.raw());
        }
    }
}

/// The result that puts a legacy server's requests to a modern client, each under its key.
pub fn result<'a>(questions: impl Iterator<Item = (&'a str, &'a Message)>, state: &str) -> String {
    let member = |(key, request): (&str, &Message)| {
        let params = request.params().map_or(b"{}".to_vec(), |params| {
            let mut edits = Edits::new();
            edits.remove(params, &["elicitationId", "task"]);
            edits.apply(params)
        });
        let (key, method) = (quote(key), quote(request.method()));
        format!(r#"{key}:{{"method":{method},"params":{}}}"#, String::from_utf8_lossy(&params))
    };
    let members: Vec<String> = questions.map(member).collect();
    format!(
        r#"{{"resultType":"input_required","inputRequests":{{{}}},"requestState":{}}}"#,
        members.join(","),
        quote(state)
    )
}

/// One of [`Round::questions`] as a request to a legacy client.
pub fn request(question: Json<'_>, id: u64) -> Vec<u8> {
    let mut edits = Edits::new();
    edits.set(question, "jsonrpc", r#""2.0""#);
    edits.set(question, "id", &id.to_string());
    let by_url = |params: &Json<'_>| params.text("mode").is_some_and(|mode| mode == "url");
    if let Some(params) = question.get("params").filter(by_url) {
        edits.set(params, "elicitationId", &quote(&format!("briefgate-{id}")));
    }
    edits.apply(question)
}
