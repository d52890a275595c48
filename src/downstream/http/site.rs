//! Where each request leads, and who is let in there.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{ALLOW, AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use tokio::sync::watch;

use super::response::{self, Rejection};
use super::seats::Seats;
use super::sessions::SESSION;
use super::{PATH, Request, Response, guard, post};
use crate::config::{Auth, Config, Member, Server, SignIn};
use crate::gateway::Gateway;
use crate::signin::{self, Denial, Keys, METADATA_PATH, Pass, Rates};
use crate::ui::{Explain, Page};

pub(super) struct Site {
    pub(super) seats: Seats,
    pub(super) rates: Rates,
    pub(super) explain: Explain,
    settings: watch::Sender<Arc<Settings>>,
}

/// What a reload replaces at once, whatever is in flight.
pub(super) struct Settings {
    pub(super) config: Arc<Config>,
    pub(super) page: OnceLock<Page>,
    keys: Arc<Keys>,
}

impl Site {
    pub(super) fn new(gateway: Arc<Gateway>, explain: Explain) -> Self {
        let config = Arc::clone(&gateway.config);
        let settings = Settings { config, page: OnceLock::new(), keys: Arc::default() };
        let settings = watch::Sender::new(Arc::new(settings));
        Self { seats: Seats::new(gateway), rates: Rates::new(), explain, settings }
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.settings.borrow())
    }

    pub(super) fn follow_settings(&self) -> watch::Receiver<Arc<Settings>> {
        self.settings.subscribe()
    }

    /// A change to `[http]` alone starts no server again.
    pub(super) fn reload(&self, config: Config) {
        let (config, earlier) = (Arc::new(config), self.settings());
        self.replace_servers(&config);
        let issuer = |config: &Config| config.http.sign_in()?.issuer.clone();
        let is_same = issuer(&config) == issuer(&earlier.config);
        let keys = if is_same { Arc::clone(&earlier.keys) } else { Arc::default() };
        if let Some(sign_in) = config.http.sign_in() {
            self.review_sessions(sign_in);
        }
        self.settings.send_replace(Arc::new(Settings { config, page: OnceLock::new(), keys }));
    }

    /// A server that can run is never given up for one that cannot. The caller still applies
    /// `[http]`, so that a token can be withdrawn whatever else is wrong.
    fn replace_servers(&self, next: &Arc<Config>) {
        let gateway = self.seats.gateway();
        let could_run = |server: &Server| {
            let earlier = gateway.config.servers.iter().find(|own| own.name == server.name);
            earlier.map(|earlier| earlier.reach.is_ok())
        };
        let has_turned = |can_run: bool| {
            let mut servers = next.servers.iter();
            servers.find(|own| own.reach.is_ok() == can_run && could_run(own) == Some(!can_run))
        };
        if let Some(broken) = has_turned(false) {
            tracing::warn!(
                "{} could not start under the new config, so all but `[http]` stays as it was",
                broken.label()
            );
        } else if next.edition != gateway.config.edition || has_turned(true).is_some() {
            self.seats.reload(gateway.succeed(Arc::clone(next)));
        }
    }

    pub(super) async fn respond(&self, request: Request, is_stranger: bool) -> Response {
        let settings = self.settings();
        // A probe names whatever address it was given, and learns nothing secret.
        if let Some(response) = self.probe(request.uri().path()) {
            return response;
        }
        let response = match guard::admit(&request, &settings.config.http, is_stranger) {
            Ok(permissions) => {
                let mut response =
                    self.route(settings, request).await.unwrap_or_else(Response::from);
                response.headers_mut().extend(permissions);
                response
            }
            Err(rejection) => rejection.into(),
        };
        if let Some(telemetry) = &self.seats.gateway().telemetry {
            telemetry.metrics.response(response.status().as_u16());
        }
        response
    }

    async fn route(
        &self,
        settings: Arc<Settings>,
        request: Request,
    ) -> Result<Response, Rejection> {
        let (path, sign_in) = (request.uri().path(), settings.config.http.sign_in());
        let issuer = sign_in.and_then(|own| own.issuer.as_ref());
        match (path.trim_end_matches('/'), issuer) {
            _ if request.method() == Method::OPTIONS => Ok(response::empty(StatusCode::NO_CONTENT)),
            (PATH, _) => match &settings.config.http.auth {
                Auth::Local => self.mcp(None, request).await,
                Auth::Open => self.mcp(Some(&Arc::default()), request).await,
                Auth::Required(own) => {
                    let token = credential(request.headers(), "bearer").unwrap_or_default();
                    let pass = Box::pin(settings.identify(own, token)).await?;
                    Box::pin(self.mcp_while_valid(pass, request)).await
                }
            },
            ("/metrics", _) => {
                Box::pin(settings.require_admin(request.headers())).await?;
                Ok(self.metrics())
            }
            (path, _) if sign_in.is_some() && (path == "/ui" || path.starts_with("/ui/")) => {
                Box::pin(settings.require_admin(request.headers())).await?;
                Ok(Box::pin(self.page(settings, request)).await)
            }
            (path, Some(issuer)) if path.starts_with(METADATA_PATH) => {
                Ok(response::json(StatusCode::OK, signin::metadata(issuer).to_string().into()))
            }
            _ => Err(Rejection::new(StatusCode::NOT_FOUND, format!("the MCP endpoint is {PATH}"))),
        }
    }

    pub(super) async fn mcp(
        &self,
        member: Option<&Arc<Member>>,
        request: Request,
    ) -> Result<Response, Rejection> {
        let (seats, has_session) = (&self.seats, request.headers().contains_key(SESSION));
        match *request.method() {
            Method::POST => post::respond(self, member, request).await,
            Method::GET if has_session => {
                let seat = seats.of_session(member, request.headers(), false).await?;
                Ok(response::session_stream(seat))
            }
            Method::DELETE if has_session => {
                seats.end_session(seats.of_session(member, request.headers(), false).await?).await;
                Ok(response::empty(StatusCode::OK))
            }
            _ => {
                let reason = "outside a session, only POST is served";
                Err(Rejection::new(StatusCode::METHOD_NOT_ALLOWED, reason).with(ALLOW, "POST"))
            }
        }
    }
}

impl Settings {
    async fn identify(&self, sign_in: &SignIn, token: &str) -> Result<Pass, Rejection> {
        signin::identify(sign_in, &self.keys, token).await.map_err(|denial| {
            let status = match denial {
                Denial::NoToken | Denial::Invalid(_) => StatusCode::UNAUTHORIZED,
                Denial::LacksScope => StatusCode::FORBIDDEN,
                Denial::NoKeys => StatusCode::SERVICE_UNAVAILABLE,
            };
            Rejection::new(status, denial.reason())
                .with(WWW_AUTHENTICATE, &denial.challenge(sign_in))
        })
    }

    /// A browser cannot send a bearer token by itself, so it may give one as a password. It then
    /// repeats that unasked, which is why the MCP endpoint takes none.
    async fn require_admin(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let Some(sign_in) = self.config.http.sign_in() else { return Ok(()) };
        let password = || {
            let pair = BASE64_STANDARD.decode(credential(headers, "basic")?).ok()?;
            Some(String::from_utf8(pair).ok()?.rsplit_once(':')?.1.to_owned())
        };
        let token = credential(headers, "bearer").map(str::to_owned).or_else(password);
        let pass = self.identify(sign_in, &token.unwrap_or_default()).await;
        let pass = pass.map_err(|own| own.with(WWW_AUTHENTICATE, r#"Basic realm="briefgate""#))?;
        let reason = "this is only for the groups in `[http.auth] admins`";
        let refusal = || Rejection::new(StatusCode::FORBIDDEN, reason);
        pass.member.is_in(&sign_in.admins).then_some(()).ok_or_else(refusal)
    }
}

fn credential<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let header = headers.get(AUTHORIZATION).map(HeaderValue::to_str)?.ok()?;
    let (given, credential) = header.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credential.trim())
}
