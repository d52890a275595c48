//! The four lists that a server may have.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ListKind {
    Tools,
    Prompts,
    Resources,
    Templates,
}

/// How the protocol spells the parts of one kind of list.
#[derive(Clone, Copy)]
pub(crate) struct Spelling {
    pub(crate) method: &'static str,
    /// The result's key for the array.
    pub(crate) array: &'static str,
    /// Each item's key for what identifies it.
    pub(crate) handle: &'static str,
    pub(crate) capability: &'static str,
    pub(crate) changed: &'static str,
    /// The key that asks for that notification in `subscriptions/listen`.
    pub(crate) filter: &'static str,
}

impl ListKind {
    pub(crate) const ALL: [Self; 4] =
        [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    /// Those with a notification of their own. Templates share that of resources.
    pub(crate) const NOTIFIED: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub(crate) fn spelling(self) -> Spelling {
        match self {
            Self::Tools => Spelling {
                method: "tools/list",
                array: "tools",
                handle: "name",
                capability: "tools",
                changed: "notifications/tools/list_changed",
                filter: "toolsListChanged",
            },
            Self::Prompts => Spelling {
                method: "prompts/list",
                array: "prompts",
                handle: "name",
                capability: "prompts",
                changed: "notifications/prompts/list_changed",
                filter: "promptsListChanged",
            },
            Self::Resources => Spelling {
                method: "resources/list",
                array: "resources",
                handle: "uri",
                capability: "resources",
                changed: "notifications/resources/list_changed",
                filter: "resourcesListChanged",
            },
            Self::Templates => Spelling {
                method: "resources/templates/list",
                array: "resourceTemplates",
                handle: "uriTemplate",
                ..Self::Resources.spelling()
            },
        }
    }
}
