//! The steps for what is no call: the introduction, the user's prompt, and a task that the agent
//! has described.

use briefgate_gate::{Briefing, Conversation, Delivery, Selection};

use super::context::{Briefed, Pipeline};
use super::loaded::Loaded;
use crate::journal::Why;
use crate::state::Claim;

impl Pipeline<'_> {
    /// The sentence that tells the model who we are, unless it has had that and it is not asked for
    /// `again`.
    pub(crate) async fn introduce(&self, again: bool) -> Option<(String, Claim)> {
        let introduce = |conversation: &Conversation| {
            (again || !conversation.is_introduced())
                .then(|| (self.mark.introduction(), Delivery::of_introduction()))
        };
        self.conversation.claim(introduce).await
    }

    /// What the conversation is to be told with the user's prompt, if anything.
    pub(crate) async fn prompt(&self, prompt: &str) -> Option<Briefed> {
        self.begin_turn().await;
        let selection = &self.rules.select_for_prompt(prompt);
        let loaded = Loaded::new(self.reader, self.rules, selection, None);
        let compose = |conversation: &Conversation| {
            let input = self.input(selection, conversation, &loaded);
            Briefing::by_itself(&input)
        };
        self.brief(compose, Why { rules: self.rules, selection, call: None }).await
    }

    /// The briefing for a task that the agent has described, and the rules that were selected. The
    /// agent may ask because it has lost what it was told, so this is always a first briefing.
    pub(crate) async fn task(&self, task: &str, keywords: &[&str]) -> (Option<Briefed>, Selection) {
        let (selection, new) =
            (self.rules.select_for_task(task, keywords), Conversation::default());
        let loaded = Loaded::new(self.reader, self.rules, &selection, None);
        let input = self.input(&selection, &new, &loaded);
        let briefing = Briefing::by_itself(&input);
        let why = Why { rules: self.rules, selection: &selection, call: None };
        (self.brief(|_| briefing.clone(), why).await, selection)
    }
}
