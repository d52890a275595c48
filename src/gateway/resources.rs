//! Requests that name a resource: finding the server that has it, and serving rules as resources.
//!
//! URIs pass unchanged, so that links in results stay valid. Only one that an earlier server also
//! has gets an alias, in lists and results alike.

use std::borrow::Cow;

use briefgate_gate::Rule;
use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Edits, Json, Message, links, quote};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::json;

use super::names::{OUR_SCHEME, alias, name_of, unalias};
use super::prompts::NO_COMPLETIONS;
use super::{Reply, Request, Session};
use crate::upstream::{ListKind, Upstream};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');

/// A server's response to a request about a resource.
pub(super) struct Answer {
    pub(super) upstream: usize,
    pub(super) response: Message,
    is_aliased: bool,
}

pub(super) fn encode(name: &str) -> Cow<'_, str> {
    utf8_percent_encode(name, ESCAPED).into()
}

pub(super) fn definition(rule: &Rule) -> Vec<u8> {
    let uri = format!("{OUR_SCHEME}rules/{}", encode(&rule.name));
    let resource = json!({"uri": uri, "name": rule.name, "description": rule.summary(), "mimeType": "text/markdown"});
    resource.to_string().into_bytes()
}

impl Session {
    /// Reading a rule this way does not count as its delivery: a person may be browsing.
    pub(super) async fn read_resource(&self, request: &Request) -> Result<Reply, Refusal> {
        let uri = request.message.param("uri");
        if let Some((uri, text)) = self.rule_text(uri)? {
            let contents =
                json!({"contents": [{"uri": uri, "mimeType": "text/markdown", "text": text}]});
            return request.answer(contents.to_string());
        }
        let Answer { upstream, response, is_aliased } = self.ask_owner(request, uri).await?;
        let mut edits = Edits::new();
        let contents =
            response.result().filter(|_| is_aliased).and_then(|result| result.get("contents"));
        for uri in contents.into_iter().flat_map(Json::elements).filter_map(|part| part.get("uri"))
        {
            edits.replace(uri, quote(&self.alias(upstream, &uri.as_str().unwrap_or_default())));
        }
        Ok(request.relay(&response, edits))
    }

    pub(super) async fn complete_resource(
        &self,
        request: &Request,
        uri: Option<Json<'_>>,
    ) -> Result<Reply, Refusal> {
        if self.rule_text(uri)?.is_some() {
            return request.answer(NO_COMPLETIONS);
        }
        Ok(request.relay(&self.ask_owner(request, uri).await?.response, Edits::new()))
    }

    /// The edit that gives a server's `notifications/resources/updated` the URI that the client knows.
    pub(super) fn expose_update(&self, upstream: usize, notification: &Message) -> Edits {
        let mut edits = Edits::new();
        if let Some(uri) = notification.param("uri")
            && let Some(alias) = self.alias_if_taken(upstream, uri)
        {
            edits.replace(uri, quote(&alias));
        }
        edits
    }

    /// A server's response in which each link leads back to that server, and not to an earlier one.
    pub(super) async fn expose_links(
        &self,
        upstream: &Upstream,
        response: Message,
    ) -> Result<Message, Refusal> {
        let links = || response.result().into_iter().flat_map(links::in_result);
        if self.place(upstream.number) == 0
            || !upstream.offers("resources")
            || links().next().is_none()
        {
            return Ok(response);
        }
        Box::pin(self.catalogue.update_all(ListKind::Resources)).await;
        let mut edits = None;
        for uri in links() {
            if let Some(alias) = self.alias_if_taken(self.place(upstream.number), uri) {
                edits.get_or_insert_with(Edits::new).replace(uri, quote(&alias));
            }
        }
        match edits {
            Some(edits) => response.edited(edits),
            None => Ok(response),
        }
    }

    fn alias_if_taken(&self, upstream: usize, uri: Json<'_>) -> Option<String> {
        let (uri, view) = (uri.as_str()?, |kind| self.catalogue.view(kind, self.rules().is_some()));
        let is_listed_so = view(ListKind::Resources).find(&self.alias(upstream, &uri)).is_some();
        let is_later_page =
            || view(ListKind::Tools).page_owners(&uri).iter().skip(1).any(|&own| own == upstream);
        (is_listed_so || is_later_page()).then(|| self.alias(upstream, &uri))
    }

    /// The URI and text of the rule that `uri` names, or `None` if it is not a rule's URI.
    pub(super) fn rule_text(
        &self,
        uri: Option<Json<'_>>,
    ) -> Result<Option<(String, String)>, Refusal> {
        let (Some(rules), Some(uri)) = (self.rules(), uri.and_then(Json::as_str)) else {
            return Ok(None);
        };
        let Some(name) = uri.strip_prefix(OUR_SCHEME).and_then(|rest| rest.strip_prefix("rules/"))
        else {
            return Ok(None);
        };
        let rule = rules
            .find(&percent_decode_str(name).decode_utf8_lossy())
            .ok_or_else(|| not_found(&uri))?;
        Ok(Some((uri.to_string(), rules[rule].body.to_string())))
    }

    /// Asks the servers that may have the resource, likeliest first, until one does.
    pub(super) async fn ask_owner(
        &self,
        request: &Request,
        uri: Option<Json<'_>>,
    ) -> Result<Answer, Refusal> {
        let (uri, text) = read_uri(uri)?;
        if let Some((upstream, own)) = self.unalias(&text) {
            let mut edits = Edits::new();
            edits.replace(uri, quote(&own));
            let response = self.forward(&self.upstreams[upstream], request, edits).await?;
            return Ok(Answer { upstream, response, is_aliased: true });
        }
        let mut first_refusal = None;
        for upstream in self.possible_owners(&text).await {
            let response = self.forward(&self.upstreams[upstream], request, Edits::new()).await;
            match response.map(|response| Answer { upstream, response, is_aliased: false }) {
                Ok(answer) if answer.response.error().is_none() => return Ok(answer),
                refusal => _ = first_refusal.get_or_insert(refusal),
            }
        }
        first_refusal.ok_or_else(|| not_found(&text))?
    }

    /// The server that lists the URI; failing that, since a tool's result can link to a resource
    /// that is listed nowhere, each that has resources, those with the most similar URIs first.
    pub(super) async fn possible_owners(&self, uri: &str) -> Vec<usize> {
        if self.sole_upstream().is_some() {
            return vec![0];
        }
        let tools = self.catalogue.view(ListKind::Tools, self.rules().is_some());
        if let Some(&owner) = tools.page_owners(uri).first() {
            return vec![owner];
        }
        let views = || {
            [ListKind::Resources, ListKind::Templates]
                .map(|kind| self.catalogue.view(kind, self.rules().is_some()))
        };
        let listed = || views().iter().find_map(|view| Some(vec![view.find(uri)?.upstream]));
        if listed().is_none() {
            tokio::join!(
                self.catalogue.update_all(ListKind::Resources),
                self.catalogue.update_all(ListKind::Templates)
            );
        }
        listed().unwrap_or_else(|| {
            let mut likeness = vec![0; self.upstreams.len()];
            for entry in views().iter().flat_map(|view| &view.entries) {
                let shared =
                    entry.exposed.bytes().zip(uri.bytes()).take_while(|(a, b)| a == b).count();
                likeness[entry.upstream] = likeness[entry.upstream].max(shared);
            }
            let mut owners: Vec<usize> = (0..self.upstreams.len())
                .filter(|&n| self.upstreams[n].offers("resources"))
                .collect();
            owners.sort_by_key(|&upstream| std::cmp::Reverse(likeness[upstream]));
            owners
        })
    }

    fn alias(&self, upstream: usize, uri: &str) -> String {
        alias(name_of(&self.upstreams[upstream].server), uri)
    }

    /// A lone server's URIs are all its own, even if it is another briefgate.
    pub(super) fn unalias(&self, uri: &str) -> Option<(usize, String)> {
        let mut upstreams = self.upstreams.iter().filter(|_| self.sole_upstream().is_none());
        upstreams
            .find_map(|own| Some((self.place(own.number), unalias(name_of(&own.server), uri)?)))
    }
}

pub(super) fn read_uri(uri: Option<Json<'_>>) -> Result<(Json<'_>, Cow<'_, str>), Refusal> {
    let read = uri.and_then(|uri| Some((uri, uri.as_str()?)));
    read.ok_or_else(|| Refusal::invalid_params("the resource's `uri` is missing"))
}

pub(super) fn not_found(uri: &str) -> Refusal {
    Refusal::new(Code::ResourceNotFound, format!("there is no resource `{uri}`"))
        .with_data(format!(r#"{{"uri":{}}}"#, quote(uri)))
}
