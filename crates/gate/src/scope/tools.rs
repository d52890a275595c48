//! A glob in `tools`.

use serde::{Deserialize, Serialize};

use super::glob::Glob;
use crate::call::Call;
use crate::native::NATIVE;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ToolGlob {
    pub(super) server: Option<Glob>,
    pub(super) tool: Glob,
}

impl ToolGlob {
    pub(crate) fn parse(written: &str) -> Result<Self, String> {
        let (server, tool) = match written.split_once('/') {
            Some((server, tool)) => (Some(Glob::for_names(server)?), tool),
            None => (None, written),
        };
        if tool.is_empty() {
            return Err("it names no tool; `server/*` means all of a server's".to_owned());
        }
        Ok(Self { server, tool: Glob::for_names(tool)? })
    }

    pub(super) fn matches(&self, &Call { server, alias, tool, kind, .. }: &Call<'_>) -> bool {
        let is_its_server = match (&self.server, server) {
            (Some(glob), Some(name)) => {
                glob.matches(name) || alias.is_some_and(|alias| glob.matches(alias))
            }
            _ => !self.is_native(),
        };
        is_its_server
            && (self.tool.matches(tool) || kind.is_some_and(|kind| self.tool.matches(kind.name())))
    }

    pub(super) fn is_native(&self) -> bool {
        self.server.as_ref().is_some_and(|glob| glob.as_str() == NATIVE)
    }
}
