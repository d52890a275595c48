//! One transcript's steps, taken through the pipeline as a hook or a gateway would have taken them.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::{Action, NATIVE, Outcome, Receipts, ResultSpace, RuleSet, ToolKind};
use briefgate_wire::{Json, quote};
use parking_lot::Mutex;

use super::calls::{Judge, Judges};
use super::our_text::{has_ours, without_ours};
use super::past::{Past, Place};
use super::scorer::Scorer;
use super::tally::{Effect, Tally};
use super::transcript::Transcript;
use crate::agents::{self, Deed, PastCall, Scene, Step};
use crate::config::Config;
use crate::enforce::{Brought, Decision, Pipeline, Reader, Release, ScopedCall, Turns};
use crate::enforce::{flatten, local_call};
use crate::hook;
use crate::state::{CallId, Claim, ConversationId, Conversations};

/// Past this many calls with no result, the oldest is taken never to have ended.
const MOST_RUNNING: usize = 64;

pub(super) struct Player<'a> {
    pub(super) config: &'a Config,
    pub(super) rules: &'a RuleSet,
    pub(super) tally: &'a Mutex<Tally>,
    pub(super) store: &'a Arc<Conversations>,
    pub(super) transcript: &'a Transcript,
    pub(super) place: &'a Place,
}

/// What a transcript's earlier steps leave for its later ones.
#[derive(Default)]
pub(super) struct Earlier {
    steps: u64,
    running: VecDeque<Running>,
    /// The branch to which a command has switched, where the transcript does not say so itself.
    branch: Option<String>,
}

struct Running {
    call: PastCall,
    judge: Rc<Judge>,
    /// Its folder and branch may be others by the time that it ends.
    scene: Scene,
}

/// One of the model's responses. A call in any other comes after a turn.
struct Response<'a>(&'a str);

impl Player<'_> {
    pub(super) async fn play(&self, step: Step, earlier: &mut Earlier, judges: &mut Judges) {
        earlier.steps += 1;
        let (Step { mut scene, deed }, client) = (step, self.transcript.source.client);
        scene.branch = earlier.branch.clone().unwrap_or(scene.branch);
        let (name, session) = (client.protocol.name, &self.transcript.session);
        let id = ConversationId::named(name, &format!("{session}\0{}", scene.agent), session);
        let conversation = &self.store.local_visit(id);
        let reader = Reader::of_hook(client, Some(&scene.folder));
        let budget = hook::budget(self.config, client);
        let pipeline = Pipeline::imagined(self.rules, conversation, budget);
        let pipeline = Pipeline { reader, receipts: None, ..pipeline };
        let scorer = Scorer {
            tally: self.tally,
            rules: self.rules,
            transcript: &self.transcript.source.path,
            top: &self.place.root,
            step: earlier.steps,
            time: scene.time,
        };

        if matches!(deed, Deed::Prompt(_) | Deed::Call(_)) && !self.rules.is_empty() {
            scorer.introduced(pipeline.introduce(false).await);
        }
        match deed {
            // A client hands the model our reason for sending it back as if the user had written it.
            Deed::Prompt(text) if has_ours(&text) => {}
            Deed::Prompt(text) => {
                scorer.briefed(pipeline.prompt(&text).await, || "(a prompt)".into())
            }
            Deed::Call(call) => {
                self.tally.lock().calls += 1;
                let judge = judges.of(&call, client, self.config);
                let running = Running { call, judge, scene: scene.clone() };
                if self.begin(self.as_judged(pipeline, &running.judge), &running, scorer).await {
                    earlier.running.drain(..earlier.running.len().saturating_sub(MOST_RUNNING - 1));
                    earlier.running.push_back(running);
                }
            }
            Deed::End { id, outcome, text } => {
                let place = earlier.running.iter().position(|running| running.call.id == id);
                if let Some(running) = place.and_then(|place| earlier.running.remove(place)) {
                    let pipeline = self.as_judged(pipeline, &running.judge);
                    self.end(pipeline, &running, outcome, text, scorer).await;
                    earlier.branch = self.switch_by(&running, outcome).or(earlier.branch.take());
                }
            }
            Deed::Finish if client.protocol.finish_event.is_none() => {}
            Deed::Finish => self.finish(pipeline, &scene, scorer).await,
            Deed::Compaction => self.store.forget(id),
        }
    }

    /// Says whether the call runs. One that a person would be asked about does, since the transcript
    /// has its outcome if they let it run then.
    async fn begin(&self, pipeline: Pipeline<'_>, running: &Running, scorer: Scorer<'_>) -> bool {
        let Running { call: past_call, judge, scene } = running;
        let (past, arguments) = (self.past(scene), self.arguments(past_call));
        match &**judge {
            Judge::Gateway(tool) if tool == "begin_session" => {
                let task = arguments.and_then(|all| all.text("task")).unwrap_or_default();
                let keywords = arguments.into_iter().flat_map(|all| all.items("keywords"));
                let keywords = Vec::from_iter(keywords.filter_map(Json::as_str));
                let keywords = Vec::from_iter(keywords.iter().map(AsRef::as_ref));
                scorer.briefed(pipeline.task(&task, &keywords).await.0, || tool.clone());
                return false;
            }
            Judge::Gateway(tool) if tool == "read_rules" => return false,
            _ => {}
        }
        let can_ask = judge.is_gateway() || self.transcript.source.client.protocol.can_ask;
        let (response, mut scoped) = (Response(&past_call.response), Vec::new());
        let mut is_asked = false;
        for call in judge.calls(arguments, &past, self.config) {
            let call = pipeline.scope(call, arguments).await;
            let sample = || scorer.describe(&call.call, arguments);
            match pipeline.before(&call, Release::Turn(&response), can_ask).await {
                Decision::Run => {}
                Decision::Ask(_) if is_asked => {}
                Decision::Ask(asking) => {
                    is_asked = true;
                    scorer.stopped(Effect::Asked, &asking, "", sample());
                }
                Decision::Stop(notice, claim) => {
                    claim.into_iter().for_each(Claim::commit);
                    let effect = match notice.reason.action() {
                        Action::Hold => Effect::Held,
                        Action::Ask => Effect::Asked,
                        Action::Deny | Action::Brief => Effect::Denied,
                    };
                    scorer.stopped(effect, &notice.rules, &notice.text, sample());
                    return false;
                }
                Decision::Unreadable(_) => return false,
            }
            scoped.push(call);
        }
        for call in &scoped {
            pipeline.began(call, self.id_of(past_call)).await;
        }
        if let Some(call) = scoped.first().filter(|_| judge.briefs(self.config)) {
            let briefed = pipeline.after(call, &Brought::default(), unlimited).await;
            scorer.briefed(briefed, || scorer.describe(&call.call, arguments));
        }
        true
    }

    async fn end(
        &self,
        pipeline: Pipeline<'_>,
        Running { call: past_call, judge, scene }: &Running,
        outcome: Outcome,
        text: String,
        scorer: Scorer<'_>,
    ) {
        let (past, arguments) = (self.past(scene), self.arguments(past_call));
        let outcome = match outcome {
            Outcome::Succeeded if past_call.goes_on => Outcome::InBackground,
            outcome => outcome,
        };
        let result = quote(&without_ours(text));
        let result = Json::parse(result.as_bytes(), 1).ok();
        for call in judge.calls(arguments, &past, self.config) {
            // An edit's result only repeats the file.
            let is_read = call.kind != Some(ToolKind::Edit) || outcome == Outcome::Failed;
            let (call, result) =
                (ScopedCall::unjudged(call, arguments), result.filter(|_| is_read));
            let brought = pipeline.ended(&call, self.id_of(past_call), || outcome, result).await;
            if !brought.is_empty() && judge.briefs(self.config) {
                let briefed = pipeline.after(&call, &brought, unlimited).await;
                scorer.briefed(briefed, || scorer.describe(&call.call, arguments));
            }
        }
    }

    async fn finish(&self, pipeline: Pipeline<'_>, scene: &Scene, scorer: Scorer<'_>) {
        let past = self.past(scene);
        let mut place = local_call(Some(NATIVE), "", flatten(None));
        (place.folder, place.system) = (Some(past.folder), &past);
        let Some((text, claim)) = pipeline.finish(&place, false).await else { return };
        claim.into_iter().for_each(Claim::commit);
        let mut holding = pipeline.due_at_finish(self.rules, &place).await.rules().to_vec();
        holding.retain(|&rule| self.rules[rule].action != Action::Brief);
        scorer.stopped(Effect::Held, &holding, &text, "(the end of a turn)".into());
    }

    fn switch_by(&self, Running { call, scene, .. }: &Running, outcome: Outcome) -> Option<String> {
        let is_wanted = !self.transcript.source.format.names_every_branch
            && outcome == Outcome::Succeeded
            && agents::tool_kind(&call.name) == Some(ToolKind::Shell);
        let line = is_wanted.then(|| self.arguments(call)?.text("command"))??;
        self.past(scene).branch_after(&line)
    }

    /// A gateway has the whole budget and `read_rules`, and gives a conversation its first briefing.
    fn as_judged<'p>(&self, of_hook: Pipeline<'p>, judge: &Judge) -> Pipeline<'p> {
        if !judge.is_gateway() {
            return of_hook;
        }
        let reader = Reader { has_read_rules: true, ..of_hook.reader };
        let (budget, receipts) = (self.config.gate.budget, Some(Receipts::EXAMPLE));
        Pipeline { reader, budget, receipts, ..of_hook }
    }

    fn past<'s>(&'s self, scene: &'s Scene) -> Past<'s> {
        let folder = if scene.folder.is_empty() { &self.place.root } else { &scene.folder };
        Past { place: self.place, folder, branch: &scene.branch }
    }

    fn arguments<'c>(&self, call: &'c PastCall) -> Option<Json<'c>> {
        Json::parse(call.arguments.as_bytes(), self.config.limits.json_depth).ok()
    }

    /// A client's own id may be the same in another conversation that shares the history.
    fn id_of(&self, call: &PastCall) -> u64 {
        CallId::named(&format!("{}\0{}", self.transcript.session, call.id)).short()
    }
}

fn unlimited() -> Option<ResultSpace> {
    Some(ResultSpace::UNLIMITED)
}

impl Turns for Response<'_> {
    fn mark(&self) -> String {
        self.0.to_owned()
    }

    fn has_passed(&self, mark: &str, _: Duration) -> bool {
        mark != self.0 || mark.is_empty()
    }
}
