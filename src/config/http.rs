//! The `[http]` table, and what may be listened on.

use std::net::{Ipv4Addr, SocketAddr};

use briefgate_gate::Problem;
use url::Url;

use super::table::{Located, Table, scalar, strings};
use super::{Auth, SignIn};

#[derive(Debug, Default)]
pub(crate) struct Http {
    pub(crate) listen: Option<SocketAddr>,
    /// Web pages that may call us, as browsers write their origins.
    pub(crate) allowed_origins: Vec<String>,
    pub(crate) auth: Auth,
}

impl Http {
    pub(super) fn read(table: &mut Table<'_>) -> Self {
        let listen = table.get("listen", scalar);
        let origins =
            table.get("allowed_origins", |n| strings(n)?.into_iter().map(origin).collect());
        let auth = table.get("auth", Auth::parse).unwrap_or_default();
        let mut http = Self { listen: None, allowed_origins: origins.unwrap_or_default(), auth };
        if let Some(Located { value, line }) = listen {
            match listen_address(&value).and_then(|at| http.check(at).map(|()| at)) {
                Ok(address) => http.listen = Some(address),
                Err(help) => table.refuse(Problem::error(line, "cannot listen there", help)),
            }
        }
        http
    }

    /// Whether we may listen there.
    pub(crate) fn check(&self, address: SocketAddr) -> Result<(), &'static str> {
        if address.ip().is_loopback() || !self.is_for_one_user() {
            return Ok(());
        }
        Err(
            "without `auth`, anyone who could reach that address could use your servers; listen on \
             127.0.0.1, add an `[http.auth]` table, or allow it with `[http] auth = \"none\"`",
        )
    }

    /// Whether only the user who runs the gateway may call it.
    pub(crate) fn is_for_one_user(&self) -> bool {
        matches!(self.auth, Auth::Local)
    }

    pub(crate) fn sign_in(&self) -> Option<&SignIn> {
        if let Auth::Required(sign_in) = &self.auth { Some(sign_in) } else { None }
    }
}

/// `127.0.0.1:8080`, `[::1]:8080`, `localhost:8080`, or the port alone.
pub(crate) fn listen_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost").unwrap_or(text);
    let local = port
        .strip_prefix(':')
        .unwrap_or(port)
        .parse()
        .map(|port| (Ipv4Addr::LOCALHOST, port).into());
    (local.or_else(|_| text.parse()))
        .map_err(|_| "write a port, or an address and port such as 127.0.0.1:8080")
}

fn origin(text: Located<String>) -> Result<String, Problem> {
    let url = Url::parse(&text.value).ok().filter(|url| url.has_host() && url.path().len() <= 1);
    let origin = url.map(|url| url.as_str().trim_end_matches('/').to_owned());
    origin.ok_or_else(|| {
        let help = "write a scheme and host with no path, such as \"https://app.example\"";
        Problem::error(text.line, format!("`{}` is not an origin", text.value), help)
    })
}
