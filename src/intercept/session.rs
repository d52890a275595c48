//! One caller's view of the servers and the rules.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use briefgate_gate::{Mark, RuleSet};
use briefgate_wire::{Era, rpc};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::approval::Approvals;
use super::gateway::Gateway;
use super::members::LatestView;
use super::own_tools;
use crate::config::Member;
use crate::enforce::{Pipeline, Reader};
use crate::journal::Entry;
use crate::pipe::Outbox;
use crate::proxy::{Audience, Proxy, Reply, Request, Setup};
use crate::state::{Claim, StoredSession, Visit};
use crate::upstream::ListKind;

/// Who is at the other end of a session.
#[derive(Clone)]
pub(crate) enum Caller {
    /// The gateway's only client, on stdio.
    Piped,
    /// One client among others, by the name that it announced and its session.
    Client(String, Arc<StoredSession>),
    /// All the modern clients that announce this name. Nothing tells them apart.
    Namesakes(String),
}

/// A reply, and the claim for the rules in it. Give that to [`Session::sent`] once the reply is sent.
pub(crate) type Answered = (Reply, Option<Claim>);

pub(crate) struct Session {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) proxy: Arc<Proxy>,
    pub(super) caller: Caller,
    /// `None` for the local user, from whom nothing is hidden.
    pub(crate) member: Option<Arc<Member>>,
    view: LatestView,
    pub(super) approvals: Approvals,
    pub(super) has_greeted: watch::Sender<bool>,
    /// Another replica has ended the session.
    pub(crate) is_over: AtomicBool,
    /// Some conversation here has had its first briefing, so `hide_tools` hides nothing any more.
    pub(super) has_briefed: AtomicBool,
    /// The client's last tool list was made while there were no rules, so its schemas are not widened.
    pub(super) has_plain_schemas: AtomicBool,
}

impl Session {
    pub(super) fn new(
        gateway: &Arc<Gateway>,
        member: Option<Arc<Member>>,
        caller: Caller,
        outbox: Outbox,
    ) -> Self {
        let audience = match caller {
            Caller::Piped => Audience::Alone,
            Caller::Client(..) => Audience::OneOfMany,
            Caller::Namesakes(_) => Audience::Namesakes,
        };
        let signed_in = member.clone().filter(|member| !member.subject.is_empty());
        let (conversations, limits) = (Arc::clone(&gateway.conversations), gateway.config.limits);
        let setup = Setup {
            upstreams: gateway.upstreams_for(member.as_deref(), audience),
            member: member.clone(),
            seal_key: signed_in
                .map(|member| Box::new(move || conversations.key_of(&member.subject)) as _),
            start_patience: gateway.start_patience,
            audience,
            outbox,
            limits,
        };
        Self {
            gateway: Arc::clone(gateway),
            proxy: Proxy::open(setup),
            caller,
            member,
            view: LatestView::default(),
            approvals: Approvals::new(limits),
            has_greeted: watch::Sender::new(false),
            is_over: AtomicBool::new(false),
            has_briefed: AtomicBool::new(false),
            has_plain_schemas: AtomicBool::new(false),
        }
    }

    /// The rules that the caller may see now, unless we are a plain gateway: the gate is off, or
    /// there are none. Our tools keep their names from the servers' only while there are rules.
    pub(super) fn rules(&self) -> Option<Arc<RuleSet>> {
        self.rules_for_calls().filter(|rules| !rules.is_empty())
    }

    /// The same, but also where all the rules are only observed.
    pub(super) fn rules_for_calls(&self) -> Option<Arc<RuleSet>> {
        let mut rules = self.gateway.rules.current();
        if let Some(member) = &self.member {
            rules = self.view.of(&rules, member, &self.gateway.views);
        }
        let is_enabled = self.gateway.config.gate.enabled;
        self.proxy.catalogue.reserve(if is_enabled && !rules.is_empty() {
            own_tools::NAMES
        } else {
            &[]
        });
        Some(rules).filter(|rules| is_enabled && (!rules.is_empty() || rules.observed().is_some()))
    }

    pub(super) fn pipeline<'a>(
        &'a self,
        rules: &'a RuleSet,
        conversation: &'a Visit<'a>,
        entry: &'a Mutex<Entry>,
    ) -> Pipeline<'a> {
        let Gateway { config, conversations, .. } = &*self.gateway;
        let started_in = matches!(self.caller, Caller::Piped).then_some(&*config.started_in);
        let loads = &self.proxy.client.agent().loads;
        Pipeline {
            rules,
            conversation,
            subject: self.subject(),
            hears_outcomes: &|| true,
            reader: Reader { loads, started_in, has_read_rules: true },
            mark: self.mark(),
            budget: config.gate.budget,
            receipts: conversations.receipts(self.subject()),
            entry: Some(entry),
        }
    }

    pub(super) fn mark(&self) -> Mark {
        self.gateway.conversations.mark(self.subject())
    }

    /// Who is signed in. Empty for the local user.
    pub(super) fn subject(&self) -> &str {
        self.member.as_ref().map_or("", |member| &member.subject)
    }

    /// Whether the client would learn of tools that were hidden from its first list.
    pub(super) fn can_hide_tools(&self) -> bool {
        self.proxy.client.has_session() && self.proxy.client.agent().mcp.lists_again()
    }

    /// A conversation has had its first briefing. A modern client's tools never depend on that.
    pub(super) fn announce_tools(&self, request: &Request) {
        if request.era == Era::Legacy && self.proxy.client.has_session() {
            self.has_briefed.store(true, Relaxed);
            let change = rpc::notification(ListKind::Tools.spelling().changed, None);
            match &request.stream {
                Some(stream) => stream.push(change),
                None => self.proxy.client.push(change),
            }
        }
    }
}
