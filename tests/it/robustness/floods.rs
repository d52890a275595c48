//! Clients and servers that send too much, or too slowly. One thing is refused, and the rest goes on.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

use super::cap::{self, MEMORY_BYTES};
use crate::holds::stopped;
use crate::support::{OK, Pair, Project, Server, tools};

const MEGABYTE: usize = 1 << 20;
const SMALL_MESSAGES: &str = "[limits]\nmessage_bytes = 1_000_000\n";

fn pair(project: Project, config: &str, revision: &str) -> Pair {
    let server = Server::new(&project, "s");
    let project = project.config(&format!("{}prefix = false\n{config}", server.entry()));
    let mut client = cap::serve(&project, &[]);
    client.initialize_as("test", revision);
    Pair { client, server, project }
}

/// More than the gateway could keep.
fn pour(mut write: impl FnMut(&[u8])) {
    let piece = vec![b'x'; MEGABYTE];
    (0..=MEMORY_BYTES / MEGABYTE).for_each(|_| write(&piece));
}

#[test]
fn an_endless_line_from_the_client_is_refused_before_it_ends_and_is_not_kept() {
    let mut pair = pair(Project::new(), SMALL_MESSAGES, "2025-11-25");
    pair.client.write(r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":""#);
    pour(|piece| pair.client.write(piece));
    assert!(pair.client.response(1).error().contains("limits.message_bytes"));
    pair.client.write("\n");
    assert_eq!(pair.call("t", json!({})).text(), "ok");
}

#[test]
fn an_endless_line_from_a_server_fails_its_call_before_it_ends_and_is_not_kept() {
    let mut pair = pair(Project::new(), SMALL_MESSAGES, "2025-11-25");
    let id = pair.client.send_call("t");
    let own = &pair.server.next().json["id"];
    pair.server.write(format!(r#"{{"jsonrpc":"2.0","id":{own},"result":""#));
    pour(|piece| pair.server.write(piece));
    assert!(pair.client.response(id).error().contains("limits.message_bytes"));
    pair.server.write("\n");
    assert_eq!(pair.call("t", json!({})).text(), "ok");
}

#[test]
fn deep_nesting_is_refused_from_either_side_also_at_the_highest_limit() {
    let deep = "[".repeat(MEGABYTE) + &"]".repeat(MEGABYTE);
    for config in ["", "[limits]\njson_depth = 2048"] {
        let mut pair = pair(Project::new(), config, "2025-11-25");
        pair.client
            .write_line(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"x","params":{deep}}}"#));
        assert!(pair.client.response(1).error().contains("limits.json_depth"));
        assert!(pair.exchange(json!({"name": "t"}), &deep).error().contains("limits.json_depth"));
        assert_eq!(pair.call("t", json!({})).text(), "ok");
    }
}

#[test]
fn a_batch_of_a_million_members_is_refused_as_one() {
    let mut pair = pair(Project::new(), "", "2025-03-26");
    pair.client.write_line(format!("[{{}}{}]", ",1".repeat(MEGABYTE)));
    assert!(pair.client.next().error().contains("at most 4096 messages"));
    assert_eq!(pair.call("t", json!({})).text(), "ok");
}

#[test]
fn a_command_that_spells_gigabytes_of_paths_is_refused_for_its_size() {
    let project = Project::new().rule("no", "---\npaths: ['keys/**']\naction: deny\n---\nNEVER");
    let mut pair = pair(project, "", "2025-11-25");
    let command =
        format!("cd {}; {}ls {}", "d".repeat(4000), "cd .; ".repeat(16), "a ".repeat(100_000));
    assert!(
        stopped(&pair.client.call("t", json!({"command": command}))).contains("past the limit")
    );
    assert!(pair.call("t", json!({"files": vec!["src/a.rs"; 50_000]})).text().ends_with("ok"));
}

#[test]
fn a_list_whose_pages_never_end_is_served_as_far_as_it_was_read() {
    // Large pages meet the limit on bytes first, and small ones that on their number.
    for (padding, pages) in [(100_000, 10), (0, 1000)] {
        let project = Project::new();
        let server = Server::new(&project, "s");
        server.hand_over("tools/list");
        let project = project.config(&(server.entry() + SMALL_MESSAGES));
        let mut client = cap::serve(&project, &[]);
        client.initialize();
        client.send("tools/list", json!({}));
        for page in 0..pages {
            let tool =
                json!({"name": format!("t{page}"), "inputSchema": {}, "x": "x".repeat(padding)});
            let result = json!({"tools": [tool], "nextCursor": page.to_string()});
            server.respond(&server.next(), &result.to_string());
        }
        client.log_until("never ends `tools/list`");
        assert_eq!(client.list_tools().each("tools", "name").len(), pages);
    }
}

#[test]
fn an_endless_event_fails_its_call_alone() {
    for piece in ["x", "x\ndata: "] {
        let head = b"content-type: text/event-stream\r\n\r\ndata: ";
        expect_refusal(head.to_vec(), piece.repeat(4096).into());
    }
}

#[test]
fn an_endless_compression_bomb_fails_its_call_alone() {
    const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
    // DEFLATE's fixed codes, in the order in which they are read: a block begins, a space, and "the
    // last byte 258 times more". The first such copy ends on a byte, and so does each eighth.
    let (begin, space, copy) = ("010", "01010000", "1100010100000");
    let pack = |bits: String| -> Vec<u8> {
        let byte = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit & 1);
        bits.as_bytes().chunks(8).map(byte).collect()
    };
    for kind in ["application/json", "text/event-stream"] {
        let head = format!("content-type: {kind}\r\ncontent-encoding: gzip\r\n\r\n");
        let opening =
            [head.as_bytes(), &GZIP_HEADER, &pack([begin, space, copy].concat())].concat();
        expect_refusal(opening, pack(copy.repeat(8 * 1024)));
    }
}

/// A remote server answers a call of `flood` with `opening`, and then `piece` for as long as it can.
fn expect_refusal(opening: Vec<u8>, piece: Vec<u8>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let entry = format!("[servers.s]\nurl = 'http://{}/mcp'\n", listener.local_addr().unwrap());
    let answer = move |mut socket: TcpStream| -> std::io::Result<()> {
        let request = read_request(&socket)?;
        let result = match request["method"].as_str() {
            Some("initialize") => r#"{"protocolVersion":"2025-11-25","capabilities":{}}"#.into(),
            Some("tools/list") => tools(&["flood", "t"]),
            Some("tools/call") if request["params"]["name"] == "t" => OK.into(),
            Some("tools/call") => {
                socket.write_all(&[b"HTTP/1.1 200 OK\r\n", &opening[..]].concat())?;
                return std::iter::repeat(&piece).try_for_each(|piece| socket.write_all(piece));
            }
            _ => return socket.write_all(b"HTTP/1.1 202 Accepted\r\nconnection: close\r\n\r\n"),
        };
        let head = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n";
        write!(socket, r#"{head}{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request["id"])
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(|own| _ = answer(own)));

    let project = Project::new().config(&(entry + SMALL_MESSAGES));
    let mut client = cap::serve(&project, &[]);
    client.initialize();
    let refusal = client.call("s__flood", json!({}));
    assert!(refusal.error().contains("limits.message_bytes"), "{}", refusal.raw);
    assert_eq!(client.call("s__t", json!({})).text(), "ok");
}

fn read_request(socket: &TcpStream) -> std::io::Result<Value> {
    let mut reader = BufReader::new(socket);
    let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

/// This waits out the 30 s that a body may take.
#[test]
fn a_request_body_that_trickles_in_is_refused_and_holds_up_no_other() {
    let project = Project::new();
    let server = Server::new(&project, "s");
    let project = project.config(&server.entry());
    let mut gateway = cap::serve(&project, &["--http", "127.0.0.1:0"]);
    let log = gateway.log_until("listening on http://");
    let address = log.rsplit_once("http://").unwrap().1.split('/').next().unwrap();
    let post = |length: usize, body: &str| {
        let mut socket = TcpStream::connect(address).unwrap();
        let headers =
            format!("host: {address}\r\ncontent-type: application/json\r\nconnection: close");
        write!(socket, "POST /mcp HTTP/1.1\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}")
            .unwrap();
        socket
    };
    let status = |socket: &TcpStream, patience: u64| {
        socket.set_read_timeout(Some(Duration::from_secs(patience))).unwrap();
        BufReader::new(socket).lines().next()?.ok()
    };

    // Together they announce far more than the cap, so no room is made for what has not come.
    let mut slow: Vec<TcpStream> = (0..20).map(|_| post(60 * MEGABYTE, "{")).collect();
    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}"#;
    assert_eq!(status(&post(hello.len(), hello), 30).unwrap(), "HTTP/1.1 200 OK");
    // A byte now and then buys no time.
    let refusal = (0..15).find_map(|_| {
        _ = slow[0].write_all(b" ");
        status(&slow[0], 7)
    });
    assert_eq!(refusal.unwrap(), "HTTP/1.1 408 Request Timeout");
}
