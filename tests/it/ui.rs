//! Who gets the page of `briefgate ui`. What it shows is tested in `tests/page`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::{Project, eventually};

fn get(url: &url::Url) -> String {
    let mut socket = TcpStream::connect(url.authority()).unwrap();
    let (target, host) = (&url[url::Position::BeforePath..], url.authority());
    write!(socket, "GET {target} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n").unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn the_address_on_the_browsers_command_line_has_no_token_and_is_good_once() {
    // A browser is opened only for a person at a terminal.
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let terminal = ptsname(&screen, []).unwrap().into_string().unwrap();
    let project = Project::new().file("browser.sh", r#"echo "$1" > new && mv new opened"#);
    let mut ui = (project.command(&["ui"]).env("BROWSER", "sh browser.sh"))
        .stdout(File::options().write(true).open(terminal).unwrap())
        .spawn()
        .unwrap();
    let mut screen = BufReader::new(File::from(screen)).lines();
    let line = screen.next().unwrap().unwrap();
    let printed: url::Url = line.split_whitespace().last().unwrap().parse().unwrap();
    eventually("the browser is opened", || project.path("opened").exists());
    let opened: url::Url =
        std::fs::read_to_string(project.path("opened")).unwrap().parse().unwrap();
    let [first, second, page] = [&opened, &opened, &printed].map(get);
    ui.kill().and_then(|()| ui.wait()).unwrap();

    let token = printed.query().unwrap().strip_prefix("token=").unwrap();
    assert!(!opened.as_str().contains(token));
    assert!(first.starts_with("HTTP/1.1 303") && first.contains(&format!("/?token={token}\r\n")));
    assert!(second.starts_with("HTTP/1.1 401") && !second.contains(token), "{second}");
    assert!(page.starts_with("HTTP/1.1 200"), "{page}");
}
