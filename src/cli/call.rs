//! `briefgate call`: a client that makes one call through a gateway in this process.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, bail};
use briefgate_gate::RuleSet;
use briefgate_wire::{Json, JsonBuf, Message, quote, rpc};
use tracing::Level;

use super::console::{exit_code, say, say_json};
use super::project::{GatewayArgs, ProjectArgs, parse_arguments};
use super::rules;
use super::runtime::block_on;
use crate::config::Config;
use crate::intercept::{Caller, Gateway, Session};
use crate::os::stop_signal;
use crate::pipe::Outbox;
use crate::proxy::Request;
use crate::report::log;
use crate::rules::Live;
use crate::upstream::Upstream;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tool: `server/name`, or the name that clients see
    tool: String,
    /// Its arguments, as a JSON object
    #[arg(value_name = "ARGS", default_value = "{}")]
    arguments: String,
    /// Print the whole result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    gateway: GatewayArgs,
}

/// A client of a gateway in this process.
pub(super) struct Client {
    session: Arc<Session>,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = args.project.resolve_gateway(args.gateway)?;
    let arguments = parse_arguments(&args.arguments, &config)?;
    let rules = if config.gate.enabled { rules::load(&config)?.rules } else { Arc::default() };
    // What goes wrong with the server that is called comes back as the error, so it is not logged too.
    let _log = log::start(Level::ERROR);
    let result =
        Client::run(config, rules, async |client| client.call(&args.tool, arguments).await)?;
    if args.json {
        say_json(result.json().raw());
    } else {
        say(&as_text(result.json()));
    }
    Ok(exit_code(!result.json().flag("isError")))
}

impl Client {
    /// Gives `work` a client, and stops the servers however it ends.
    pub(super) fn run<T>(
        config: Config,
        rules: Arc<RuleSet>,
        work: impl AsyncFnOnce(&Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        block_on(async {
            let stop = stop_signal()?;
            let outbox = Outbox::spawn(tokio::io::sink());
            let gateway = Gateway::new(config, Live::fixed(rules), Duration::MAX);
            let client = Self { session: Session::open(&gateway, None, Caller::Piped, outbox) };
            let outcome = tokio::select! {
                outcome = work(&client) => outcome,
                () = stop => Err(anyhow!("interrupted")),
            };
            client.session.proxy.stop().await;
            gateway.journal.close();
            outcome
        })
    }

    pub(super) async fn call(&self, tool: &str, arguments: Json<'_>) -> anyhow::Result<JsonBuf> {
        let params = format!(r#"{{"name":{},"arguments":{}}}"#, quote(tool), arguments.raw());
        let depth = self.session.gateway.config.limits.json_depth + 2;
        let parse = |bytes| Message::parse(bytes, depth).map_err(|invalid| anyhow!(invalid.reason));
        let request = Request::new(parse(rpc::request(1, "tools/call", params.as_bytes()))?, None);

        self.session.admit(&request.message);
        let (reply, claim) = self.session.answer(&request).await;
        self.session.sent(&request, claim);
        let response = parse(reply.response)?;
        let Some(result) = response.result() else {
            let blank = |text: String, upstream: &Arc<Upstream>| upstream.secrets().blank(&text);
            let upstreams = self.session.proxy.upstreams().iter();
            let text = upstreams.fold(response.error_text().into(), blank);
            bail!("{}", text.trim_start_matches("briefgate: "));
        };
        Ok(result.to_buf())
    }
}

/// A result as a client that shows text would show it.
pub(super) fn as_text(result: Json<'_>) -> String {
    let describe = |block: Json<'_>| {
        let text = block.text("text").or_else(|| block.get("resource")?.text("text"));
        let detail = block.text("uri").or_else(|| block.text("mimeType")).unwrap_or_default();
        let kind = block.text("type").unwrap_or_default();
        text.map_or_else(|| format!("[{kind} {detail}]"), String::from)
    };
    let blocks: Vec<String> = result.items("content").map(describe).collect();
    match result.get("structuredContent") {
        Some(structured) if blocks.is_empty() => structured.raw().into_owned(),
        _ => blocks.join("\n").replace("\r\n", "\n"),
    }
}
