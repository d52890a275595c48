//! What a valid token has shown, and how long that stays true.

use std::sync::Arc;

use tokio::time::{Instant, sleep_until};

use crate::config::{Issuer, Member, SignIn};

pub(crate) struct Pass {
    pub(crate) member: Arc<Member>,
    pub(super) basis: Basis,
}

/// Why the token was accepted.
pub(super) enum Basis {
    /// A static token with this hash.
    Listed([u8; 32]),
    /// A token that was checked against these settings. `None` if it expires too late to count.
    Issued(Arc<Issuer>, Option<Instant>),
}

impl Pass {
    /// Whether the token would still get all that it got, under a config that has been read again.
    pub(crate) fn stands_under(&self, settings: &SignIn) -> bool {
        match &self.basis {
            Basis::Listed(hash) => settings.tokens.iter().any(|(listed, now)| {
                listed == hash
                    && now.subject == self.member.subject
                    && self.member.groups.iter().all(|group| now.groups.contains(group))
            }),
            Basis::Issued(issuer, _) => settings.issuer.as_ref() == Some(issuer),
        }
    }

    /// Never returns for a static token.
    pub(crate) async fn expiry(&self) {
        match self.basis {
            Basis::Issued(_, Some(time)) => sleep_until(time).await,
            _ => std::future::pending().await,
        }
    }
}
