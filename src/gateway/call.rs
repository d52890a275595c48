//! A `tools/call` taken apart: its name and arguments, where it leads, and whose it is.

use std::borrow::Cow;
use std::sync::OnceLock;

use briefgate_gate::{Call, RECEIPT_ARGUMENT, Receipts, RuleSet, ScopeMatches, Selection};
use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Json, Message};

use super::catalogue::Route;
use super::record::Record;
use super::{Request, arguments, schemas};
use crate::agents::LoadedBy;
use crate::config::Reach;
use crate::journal::{Entry, Why};
use crate::state::Visit;

pub(super) struct Params<'a> {
    pub(super) name: Json<'a>,
    pub(super) arguments: Option<Json<'a>>,
}

/// A call of a server's tool, while there are rules.
pub(super) struct ToolCall<'a> {
    pub(super) request: &'a Request,
    pub(super) params: Params<'a>,
    pub(super) route: &'a Route,
    pub(super) rules: &'a RuleSet,
    pub(super) conversation: &'a Visit<'a>,
    pub(super) record: &'a Record<'a>,
    pub(super) echo: Option<Echo<'a>>,
    /// The call as the server will see it, in the form that the gate reads.
    pub(super) for_gate: Call<'a>,
    pub(super) certain: ScopeMatches,
    loaded: LoadedBy,
    selection: OnceLock<Selection>,
}

/// The receipt that a call echoes, and the argument that it is in. No server or rule sees that.
pub(super) struct Echo<'a> {
    argument: String,
    pub(super) receipt: Cow<'a, str>,
}

impl<'a> Params<'a> {
    pub(super) fn read(request: &'a Message) -> Result<(Self, Cow<'a, str>), Refusal> {
        let (mut name, mut arguments, mut meta) = (None, None, None);
        for (key, value) in request.params().into_iter().flat_map(Json::members) {
            let key = key.decoded().unwrap_or_default();
            // Go's servers take keys in any case.
            let mut parts =
                [("name", &mut name), ("arguments", &mut arguments), ("_meta", &mut meta)];
            let Some((own, part)) =
                parts.iter_mut().find(|(own, _)| key.eq_ignore_ascii_case(own.as_bytes()))
            else {
                continue;
            };
            // The server might read the other one, and so run a call that we did not look at.
            if part.replace(value).is_some() {
                return Err(Refusal::invalid_params(format!("`params` has `{own}` twice")));
            }
        }
        let (name, text) = name.and_then(|name| Some((name, name.as_str()?))).ok_or_else(|| {
            Refusal::invalid_params("`tools/call` needs the tool's `name`, as a string")
        })?;
        Ok((Self { name, arguments }, text))
    }

    /// What turns the client's request into the server's.
    pub(super) fn edits(&self, route: &Route, echo: Option<&Echo<'_>>) -> Edits {
        let mut edits = route.rename(self.name);
        if let Some((arguments, echo)) = self.arguments.zip(echo) {
            edits.remove(arguments, &[&echo.argument]);
        }
        edits
    }

    /// A model goes on adding a receipt after the rule has gone, so one is known by its form too.
    fn echo(&self, route: &Route, rules: &RuleSet) -> Option<Echo<'a>> {
        let argument = schemas::receipt_argument(route.listed());
        let receipt = self.arguments?.get(&argument)?.as_str().unwrap_or_default();
        let is_ours = Receipts::resembles(&receipt) || rules.may_hold_call(&route.call());
        is_ours.then_some(Echo { argument, receipt })
    }
}

impl<'a> ToolCall<'a> {
    /// `loaded` are the rules that the client has by itself.
    pub(super) fn new(
        request: &'a Request,
        params: Params<'a>,
        route: &'a Route,
        rules: &'a RuleSet,
        conversation: &'a Visit<'a>,
        record: &'a Record<'a>,
        loaded: LoadedBy,
    ) -> Self {
        let mut arguments = arguments::flatten(params.arguments);
        let may_echo = arguments.key_names().any(|key| key.ends_with(RECEIPT_ARGUMENT));
        let echo = may_echo.then(|| params.echo(route, rules)).flatten();
        if let Some(echo) = &echo {
            arguments = arguments::flatten_without(params.arguments, Some(&echo.argument));
        }
        if let Ok(Reach::Launch(launch)) = &route.upstream.server.reach {
            arguments.folder = launch.cwd.to_str();
        }
        let for_gate = Call { arguments, ..route.call() };
        Self {
            certain: rules.match_scopes(&for_gate),
            selection: OnceLock::new(),
            request,
            params,
            route,
            rules,
            conversation,
            record,
            echo,
            for_gate,
            loaded,
        }
    }

    /// Takes keywords from the call and selects the rules, when that is first asked for.
    pub(super) fn selection(&self) -> &Selection {
        self.selection.get_or_init(|| {
            let mut selection = self.rules.select_with(&self.for_gate, &self.certain);
            self.loaded.leave_out(self.rules, &mut selection);
            selection
        })
    }

    /// Adds to the call's entry in the journal something that has reasons.
    pub(super) fn note(&self, change: impl FnOnce(&mut Entry, Why<'_>)) {
        let why =
            Why { rules: self.rules, selection: self.selection(), call: Some(&self.for_gate) };
        self.record.note(|entry| change(entry, why));
    }
}
