//! Where each request leads, and who is let in there.

use std::sync::{Arc, OnceLock};

use http::header::ALLOW;
use http::{HeaderMap, Method, StatusCode};
use tokio::sync::watch;

use super::legacy::SESSION;
use super::response::{self, Rejection, Request, Response};
use super::sessions::HttpSessions;
use super::settings::{Settings, credential};
use super::{guard, operations, post, revocation};
use crate::config::{Auth, Config, Member, Server};
use crate::intercept::Gateway;
use crate::signin::{self, METADATA_PATH, Rates};
use crate::ui::Explain;

pub(super) const PATH: &str = "/mcp";

pub(super) struct Site {
    pub(super) sessions: HttpSessions,
    rates: Rates,
    explain: Explain,
    settings: watch::Sender<Arc<Settings>>,
}

impl Site {
    pub(super) fn new(gateway: Arc<Gateway>, explain: Explain) -> Self {
        let config = Arc::clone(&gateway.config);
        let settings = Settings { config, page: OnceLock::new(), keys: Arc::default() };
        let settings = watch::Sender::new(Arc::new(settings));
        Self { sessions: HttpSessions::new(gateway), rates: Rates::new(), explain, settings }
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.settings.borrow())
    }

    /// A change to `[http]` alone starts no server again.
    pub(super) fn reload(&self, config: Config) {
        let (config, earlier) = (Arc::new(config), self.settings());
        self.replace_servers(&config);
        let issuer = |config: &Config| config.http.sign_in()?.issuer.clone();
        let is_same = issuer(&config) == issuer(&earlier.config);
        let keys = if is_same { Arc::clone(&earlier.keys) } else { Arc::default() };
        if let Some(sign_in) = config.http.sign_in() {
            revocation::review_sessions(&self.sessions, sign_in);
        }
        self.settings.send_replace(Arc::new(Settings { config, page: OnceLock::new(), keys }));
    }

    /// A server that can run is never given up for one that cannot. The caller still applies
    /// `[http]`, so that a token can be withdrawn whatever else is wrong.
    fn replace_servers(&self, next: &Arc<Config>) {
        let gateway = self.sessions.gateway();
        let could_run = |server: &Server| {
            let earlier = gateway.config.servers.iter().find(|earlier| earlier.name == server.name);
            earlier.map(|earlier| earlier.reach.is_ok())
        };
        let has_turned = |can_run: bool| {
            let mut servers = next.servers.iter();
            servers.find(|server| {
                server.reach.is_ok() == can_run && could_run(server) == Some(!can_run)
            })
        };
        if let Some(broken) = has_turned(false) {
            tracing::warn!(
                "{} could not start under the new config, so all but `[http]` stays as it was",
                broken.label()
            );
        } else if next.edition != gateway.config.edition || has_turned(true).is_some() {
            self.sessions.reload(gateway.succeed(Arc::clone(next)));
        }
    }

    pub(super) async fn respond(self: Arc<Self>, request: Request, is_stranger: bool) -> Response {
        let settings = self.settings();
        // A probe names whatever address it was given, and learns nothing secret.
        if let Some(response) = operations::probe(&self.sessions, request.uri().path()) {
            return response;
        }
        let (outcome, permissions) =
            match guard::admit(&request, &settings.config.http, is_stranger) {
                Ok(permissions) => (self.route(settings, request).await, permissions),
                Err(rejection) => (Err(rejection), HeaderMap::new()),
            };
        let mut response = outcome.unwrap_or_else(|rejection| *rejection.0);
        response.headers_mut().extend(permissions);
        if let Some(telemetry) = &self.sessions.gateway().telemetry {
            telemetry.metrics.response(response.status());
        }
        response
    }

    async fn route(
        &self,
        settings: Arc<Settings>,
        request: Request,
    ) -> Result<Response, Rejection> {
        let (path, sign_in) = (request.uri().path(), settings.config.http.sign_in());
        let issuer = sign_in.and_then(|sign_in| sign_in.issuer.as_ref());
        match (path.trim_end_matches('/'), issuer) {
            _ if request.method() == Method::OPTIONS => Ok(response::empty(StatusCode::NO_CONTENT)),
            (PATH, _) => match &settings.config.http.auth {
                Auth::Local => self.mcp(None, request).await,
                Auth::Open => self.mcp(Some(&Arc::default()), request).await,
                Auth::Required(sign_in) => {
                    let token = credential(request.headers(), "bearer").unwrap_or_default();
                    let pass = settings.identify(sign_in, token).await?;
                    let member = Arc::clone(&pass.member);
                    let serving = self.mcp(Some(&member), request);
                    revocation::while_valid(pass, self.settings.subscribe(), serving).await
                }
            },
            ("/metrics", _) => {
                settings.require_admin(request.headers()).await?;
                Ok(operations::metrics(&self.sessions))
            }
            (path, _) if sign_in.is_some() && (path == "/ui" || path.starts_with("/ui/")) => {
                settings.require_admin(request.headers()).await?;
                Ok(operations::page(&self.sessions, self.explain, settings, request).await)
            }
            (path, Some(issuer)) if path.starts_with(METADATA_PATH) => {
                Ok(response::json(StatusCode::OK, signin::metadata(issuer).to_string().into()))
            }
            _ => Err(Rejection::new(StatusCode::NOT_FOUND, format!("the MCP endpoint is {PATH}"))),
        }
    }

    async fn mcp(
        &self,
        member: Option<&Arc<Member>>,
        request: Request,
    ) -> Result<Response, Rejection> {
        let (sessions, has_session) = (&self.sessions, request.headers().contains_key(SESSION));
        match *request.method() {
            Method::POST => post::respond(sessions, &self.rates, member, request).await,
            Method::GET if has_session => {
                let session = sessions.of_legacy(member, request.headers(), false).await?;
                Ok(response::session_stream(session))
            }
            Method::DELETE if has_session => {
                let session = sessions.of_legacy(member, request.headers(), false).await?;
                sessions.end_session(session).await;
                Ok(response::empty(StatusCode::OK))
            }
            _ => {
                let reason = "outside a session, only POST is served";
                Err(Rejection::new(StatusCode::METHOD_NOT_ALLOWED, reason).with(ALLOW, "POST"))
            }
        }
    }
}
