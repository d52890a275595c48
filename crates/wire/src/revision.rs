//! The protocol revisions that we speak, as one table of abilities. Code elsewhere asks what a
//! revision can do, and never compares dates.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Revision {
    pub name: &'static str,
    pub era: Era,
    /// Whether several messages may be sent as one JSON array.
    pub batches: bool,
    /// The id of an error that answers no readable request. JSON-RPC has `null`; since 2025-11-25
    /// the schema allows only leaving it out.
    pub unknown_id: Option<&'static [u8]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// `initialize` opens a session, in which either side may make requests.
    Legacy,
    /// Each request says who sends it, and only clients make them.
    Modern,
}

const NULL: Option<&[u8]> = Some(b"null");

/// Newest first.
const REVISIONS: [Revision; 5] = [
    Revision { name: "2026-07-28", era: Era::Modern, batches: false, unknown_id: None },
    Revision { name: "2025-11-25", era: Era::Legacy, batches: false, unknown_id: None },
    Revision { name: "2025-06-18", era: Era::Legacy, batches: false, unknown_id: NULL },
    Revision { name: "2025-03-26", era: Era::Legacy, batches: true, unknown_id: NULL },
    Revision { name: "2024-11-05", era: Era::Legacy, batches: false, unknown_id: NULL },
];

/// The methods that only one era has.
const OWN_METHODS: &[(&str, Era)] = &[
    ("initialize", Era::Legacy),
    ("ping", Era::Legacy),
    ("logging/setLevel", Era::Legacy),
    ("resources/subscribe", Era::Legacy),
    ("resources/unsubscribe", Era::Legacy),
    ("server/discover", Era::Modern),
    ("subscriptions/listen", Era::Modern),
];

impl Revision {
    /// What holds until a revision is agreed.
    pub const OLDEST: Self = REVISIONS[REVISIONS.len() - 1];
    pub(crate) const LATEST_LEGACY: Self = REVISIONS[1];
    pub const LATEST: Self = REVISIONS[0];

    pub fn named(name: &str) -> Option<Self> {
        REVISIONS.into_iter().find(|revision| revision.name == name)
    }

    /// The revision that `initialize` asked for if we speak it, and otherwise our latest that has one.
    pub fn negotiate(requested: &str) -> Self {
        Self::named(requested)
            .filter(|revision| revision.era == Era::Legacy)
            .unwrap_or(Self::LATEST_LEGACY)
    }

    /// All of their names, as a JSON array.
    pub fn supported() -> String {
        format!("{:?}", REVISIONS.map(|revision| revision.name)).replace(' ', "")
    }
}

impl Era {
    /// Whether a method belongs to the other era alone.
    pub fn lacks(self, method: &str) -> bool {
        OWN_METHODS.iter().any(|&(name, era)| name == method && era != self)
    }
}
