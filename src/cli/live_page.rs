//! The page of `briefgate ui`, kept in step with the project's config file.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::project::ProjectArgs;
use super::{explanation, rules};
use crate::config::{Config, FILE_NAME, Purpose};
use crate::rules::{Live, Loader, Watcher};
use crate::ui::Page;

pub(super) struct LivePage {
    project: ProjectArgs,
    /// The config file, or where it would be.
    file: PathBuf,
    latest: Mutex<Latest>,
}

struct Latest {
    /// What the file held when it was last read, which may have had a mistake.
    bytes: Option<Vec<u8>>,
    /// The last config that had none.
    config: Arc<Config>,
    rules: Live,
    page: Arc<Page>,
}

impl LivePage {
    pub(super) fn new(project: ProjectArgs) -> anyhow::Result<Self> {
        let config = Arc::new(project.clone().resolve(Purpose::Read)?);
        let file = config.file.clone().unwrap_or_else(|| config.root.join(FILE_NAME));
        let (bytes, rules) = (std::fs::read(&file).ok(), watch(&config));
        let page = Arc::new(page_for(&config, &rules));
        Ok(Self { project, file, latest: Mutex::new(Latest { bytes, config, rules, page }) })
    }

    /// This reads the disk, and so blocks.
    pub(super) fn current(&self) -> Arc<Page> {
        let mut latest = self.latest.lock();
        let bytes = std::fs::read(&self.file).ok();
        if bytes != latest.bytes {
            let read = self.project.clone().resolve(Purpose::Read);
            let mistake = read.map(|config| latest.adopt(config)).err();
            let mut page = page_for(&latest.config, &latest.rules);
            page.config_mistake = mistake.map(|mistake| mistake.to_string());
            (latest.bytes, latest.page) = (bytes, Arc::new(page));
        }
        Arc::clone(&latest.page)
    }
}

impl Latest {
    fn adopt(&mut self, config: Config) {
        let old = &*self.config;
        let has_the_same_rules = rules::places(old) == rules::places(&config)
            && (&old.packs, &old.overrides) == (&config.packs, &config.overrides)
            && old.missing_rules == config.missing_rules
            && old.limits.rules == config.limits.rules
            && old.limits.rule_file_bytes == config.limits.rule_file_bytes;
        if !has_the_same_rules {
            self.rules = watch(&config);
        }
        self.config = Arc::new(config);
    }
}

fn page_for(config: &Arc<Config>, rules: &Live) -> Page {
    Page::new(Arc::clone(config), rules.clone(), explanation::case_as_json)
}

/// Unlike a gateway, the page takes rules that have mistakes, and rules while the gate is off. It is
/// where one looks to see what is wrong.
fn watch(config: &Config) -> Live {
    let loader = Loader::new(config);
    let (is_quick, mut watcher) = (loader.is_quick(), Watcher::new(loader));
    if is_quick {
        let first = watcher.load();
        watcher.spawn(first)
    } else {
        watcher.spawn_unloaded(Some)
    }
}
