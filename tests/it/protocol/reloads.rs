//! Reading the config again on SIGHUP.

use super::support::Front;
use crate::support::{OK, Project};

#[test]
fn a_working_server_is_not_given_up_for_one_that_cannot_start() {
    let (project, server, mut front) = Front::with_server(Project::new(), "shared = true");
    server.answer("tools/call", OK);
    let call = |front: &Front| front.modern("a").call("s__t").response();
    assert_eq!(call(&front).text(), "ok");

    let config = server.entry().replace("\"sh\"", "\"./new-sh\"");
    project.write("briefgate.toml", &config);
    assert!(front.reload().contains("server `s` could not start under the new config"));
    assert_eq!((call(&front).text(), server.starts()), ("ok", 1));

    std::os::unix::fs::symlink("/bin/sh", project.path("new-sh")).unwrap();
    assert!(!front.reload().contains("could not start"));
    assert_eq!((call(&front).text(), server.starts()), ("ok", 2));
}
