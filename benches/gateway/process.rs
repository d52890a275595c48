//! The server or a gateway as a child, and what it has used. Only Linux tells the latter.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

/// How long a reply may take, and stopping.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Process(Child);

impl Process {
    /// In a group of its own, since some gateways leave their servers behind.
    pub(crate) fn spawn(mut command: Command) -> anyhow::Result<Self> {
        let child = command.process_group(0).stderr(Stdio::null()).spawn();
        child.map(Self).map_err(|error| anyhow::anyhow!("{:?}: {error}", command.get_program()))
    }

    /// The seconds that its threads have run, in the kernel too. Its children do not count.
    pub(crate) fn cpu_seconds(&self) -> Option<f64> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.0.id())).ok()?;
        let time = |thread: std::fs::DirEntry| {
            let statistics = std::fs::read_to_string(thread.path().join("schedstat")).ok()?;
            statistics.split(' ').next()?.parse().ok().map(Duration::from_nanos)
        };
        Some(threads.flatten().filter_map(time).sum::<Duration>().as_secs_f64())
    }

    pub(crate) fn resident_bytes(&self) -> Option<f64> {
        self.memory("VmRSS:")
    }

    pub(crate) fn peak_bytes(&self) -> Option<f64> {
        self.memory("VmHWM:")
    }

    fn memory(&self, field: &str) -> Option<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix(field))?;
        Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let (group, began) = (Pid::from_child(&self.0), Instant::now());
        _ = kill_process_group(group, Signal::TERM);
        while self.0.try_wait().is_ok_and(|status| status.is_none()) {
            if began.elapsed() > PATIENCE {
                _ = kill_process_group(group, Signal::KILL);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
