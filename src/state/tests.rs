//! One suite for the three stores. Where processes share a store, two take part.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use briefgate_gate::{
    Briefing, BriefingContext, BriefingInput, Budget, Conversation, Root, Rule, RuleFile, RuleSet,
};
use futures_util::future::join_all;

use super::{Claim, ConversationId, Conversations, Redis};
use crate::config::Config;

/// Tells a copy of this program that it has a home of its own.
const INSIDE: &str = "BRIEFGATE_STORE_SUITE";

struct Stores {
    processes: [Arc<Conversations>; 2],
    id: fn(&str) -> ConversationId,
}

struct Running(Child);

#[tokio::test]
async fn memory_passes_the_suite() {
    let store = Conversations::new(&Config::default());
    let processes = [Arc::clone(&store), store];
    Stores { processes, id: |name| ConversationId::named("", name, name) }.pass_the_suite().await;
}

#[tokio::test]
async fn memory_keeps_as_many_conversations_as_its_limit() {
    let mut config = Config::default();
    config.limits.conversations = 1100;
    let store = Conversations::new(&config);
    let processes = [Arc::clone(&store), Arc::clone(&store)];
    let stores = Stores { processes, id: |name| ConversationId::named("", name, name) };
    for name in ["oldest", "old"] {
        assert!(stores.is_briefed(0, name, "Text.").await);
    }
    (0..1099).for_each(|id| store.local_visit(ConversationId::session(id)).touch());
    assert_eq!(store.count(), 1100);
    assert!(!stores.is_briefed(0, "old", "Text.").await);
    assert!(stores.is_briefed(0, "oldest", "Text.").await);
}

#[tokio::test]
async fn sqlite_passes_the_suite() {
    if std::env::var_os(INSIDE).is_none() {
        let home = tempfile::tempdir().unwrap();
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("sqlite_passes_the_suite").env(INSIDE, "1").env("BRIEFGATE_HOME", home.path());
        let output = again.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        return assert!(home.path().join("conversations.sqlite3").exists());
    }
    let processes = [(); 2].map(|()| Conversations::new(&Config::default()));
    let stores = Stores { processes, id: |name| ConversationId::hooked("", name, "", name) };
    stores.pass_the_suite().await;
    assert!(stores.processes.iter().all(|own| own.count() == 0), "memory stood in");
}

#[tokio::test]
async fn redis_passes_the_suite_and_outlives_a_replica() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut server = Command::new("redis-server");
    server.args(["--port", &port.to_string(), "--bind", "127.0.0.1", "--save", ""]);
    let _server = Running(server.stdout(Stdio::null()).spawn().expect("needs redis-server"));
    let (config, url) = (Config::default(), format!("redis://127.0.0.1:{port}").parse().unwrap());
    let clients = [(); 2].map(|()| Redis::new(&url, config.gate.idle).unwrap());
    let began = Instant::now();
    while !clients.iter().all(|client| client.is_up()) {
        assert!(began.elapsed() < Duration::from_secs(30), "redis-server did not start");
        tokio::time::sleep(Duration::from_millis(10)).await;
        join_all(clients.iter().map(|client| client.check())).await;
    }
    let processes =
        clients.map(|client| Conversations::with(&config, Some(client), Box::new(super::now)));
    let stores = Stores { processes, id: |name| ConversationId::named("", name, name) };
    stores.pass_the_suite().await;

    // A replica that dies neither commits nor releases.
    std::mem::forget(stores.claim(0, "orphan", "Text.").await.unwrap());
    assert!(stores.is_briefed(1, "orphan", "Text.").await);
    assert!(stores.processes.iter().all(|own| own.count() == 0), "memory stood in");
}

#[test]
fn the_first_format_in_redis_is_still_read() {
    // Open; one rule, 7, with version 9 and section 3, mentioned at 5 s; released in edition 4.
    let bytes = [1, 0, 1, 7, 1, 9, 1, 3, 0, 5, 0, 0, 1, 7, 4, 0];
    let conversation: Conversation = postcard::from_bytes(&bytes).unwrap();
    assert!(!conversation.is_gated());
    assert_eq!(postcard::to_stdvec(&conversation).unwrap(), bytes);
}

impl Stores {
    async fn pass_the_suite(&self) {
        assert!(self.is_briefed(0, "a", "Text.").await);
        assert!(!self.is_briefed(1, "a", "Text.").await, "what was sent is sent once");
        assert!(self.is_briefed(1, "b", "Text.").await, "conversations are apart");
        assert!(self.is_briefed(1, "a", "New text.").await, "a change is sent");
        assert!(!self.is_briefed(0, "a", "New text.").await, "and only once");

        drop(self.claim(0, "unsent", "Text.").await.unwrap());
        assert!(self.is_briefed(1, "unsent", "Text.").await, "what was not sent is still due");

        let racing = (0..16).map(|call| self.is_briefed(call % 2, "race", "Text."));
        let briefed = join_all(racing).await.into_iter().filter(|&own| own).count();
        assert_eq!(briefed, 1, "one of parallel calls is briefed");
    }

    async fn is_briefed(&self, process: usize, name: &str, rule: &str) -> bool {
        let claim = self.claim(process, name, rule).await;
        tokio::task::yield_now().await;
        claim.map(Claim::commit).is_some()
    }

    /// A call in a conversation, while there is one rule that always applies.
    async fn claim(&self, process: usize, name: &str, rule: &str) -> Option<Claim> {
        let text = format!("---\nalways: true\n---\n{rule}");
        let file = RuleFile { name: "rule", bytes: text.as_bytes(), ..RuleFile::default() };
        let rules = RuleSet::new(vec![Arc::new(Rule::parse(file).0.unwrap())], Root::default());
        let (selection, context) =
            (rules.select_for_task("", &[]), BriefingContext::stateless(Budget::DEFAULT));
        let visit = self.processes[process].visit((self.id)(name), None).await.unwrap();
        let compose = |conversation: &Conversation| {
            let input = BriefingInput::new(&rules, &selection, conversation, context);
            Some(((), Briefing::by_itself(&input)?.delivery))
        };
        Some(visit.claim(compose).await?.1)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
