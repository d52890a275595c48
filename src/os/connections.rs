//! Whose the other end of a TCP connection on this machine is. Only Linux can tell.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use tokio::net::TcpStream;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux knows an owner"))]
pub(crate) enum Owner {
    ThisUser,
    Root,
    AnotherUser,
}

/// An error if the system cannot tell, or if the other end has been closed already.
pub(crate) fn owner_of_peer(stream: &TcpStream) -> io::Result<Owner> {
    system::owner(stream.peer_addr()?, stream.local_addr()?)
}

/// Whether [`owner_of_peer`] works here, which we learn by asking about a socket of our own.
pub(crate) fn can_tell_owners() -> bool {
    let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)) else { return false };
    let owner =
        listener.local_addr().and_then(|address| system::owner(address, (address.ip(), 0).into()));
    owner.is_ok_and(|owner| owner == Owner::ThisUser)
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::net::SocketAddr;

    pub(super) fn owner(_: SocketAddr, _: SocketAddr) -> io::Result<super::Owner> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// The kernel is asked about the one socket, as sock_diag(7) describes. `/proc/net/tcp` would list
/// every socket of the machine for each connection, and can skip one while others come and go.
#[cfg(target_os = "linux")]
mod system {
    use std::io::{self, ErrorKind};
    use std::net::{IpAddr, SocketAddr};

    use rustix::net::{
        self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink,
    };

    use super::Owner;

    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const NLM_F_REQUEST: u16 = 1;
    const IPPROTO_TCP: u8 = 6;
    const LOOPBACK_INTERFACE: u32 = 1;
    const REQUEST_BYTES: u32 = 72;

    /// Where the fields are in a `nlmsghdr` that is followed by an `inet_diag_msg`.
    const KIND_AT: usize = 4;
    const REMOTE_PORT_AT: usize = 22;
    const USER_AT: usize = 80;
    const INODE_AT: usize = 84;

    /// The owner of the socket that is at `local` and connected to `remote`.
    pub(super) fn owner(local: SocketAddr, remote: SocketAddr) -> io::Result<Owner> {
        let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
        let kernel = net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol)?;
        net::send(&kernel, &request(local, remote), SendFlags::empty())?;
        // The kernel has answered by the time that `send` returns.
        let mut answer = [0; 512];
        net::recv(&kernel, &mut answer[..], RecvFlags::DONTWAIT)?;

        let is_at = |place: usize, bytes: &[u8]| answer[place..].starts_with(bytes);
        // For a connection that is gone, the kernel offers a listener on the same port. One that
        // no process holds any more has no inode, and is said to be root's.
        let is_found = is_at(KIND_AT, &SOCK_DIAG_BY_FAMILY.to_ne_bytes())
            && is_at(REMOTE_PORT_AT, &remote.port().to_be_bytes())
            && !is_at(INODE_AT, &[0; 4]);
        let is_user = |user: u32| is_at(USER_AT, &user.to_ne_bytes());
        match is_found {
            false => Err(ErrorKind::NotFound.into()),
            true if is_user(rustix::process::geteuid().as_raw()) => Ok(Owner::ThisUser),
            true if is_user(0) => Ok(Owner::Root),
            true => Ok(Owner::AnotherUser),
        }
    }

    /// A `nlmsghdr` that is followed by an `inet_diag_req_v2`.
    fn request(local: SocketAddr, remote: SocketAddr) -> Vec<u8> {
        let family = if local.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let address = |socket: SocketAddr| match socket.ip() {
            IpAddr::V4(address) => [&address.octets()[..], &[0; 12]].concat(),
            IpAddr::V6(address) => address.octets().to_vec(),
        };
        let (no_sequence_or_sender, any_state, no_cookie) = ([0; 8], [0xff; 4], [0xff; 8]);
        [
            &REQUEST_BYTES.to_ne_bytes()[..],
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &NLM_F_REQUEST.to_ne_bytes(),
            &no_sequence_or_sender,
            &[family.as_raw() as u8, IPPROTO_TCP, 0, 0],
            &any_state,
            &local.port().to_be_bytes(),
            &remote.port().to_be_bytes(),
            &address(local),
            &address(remote),
            &LOOPBACK_INTERFACE.to_ne_bytes(),
            &no_cookie,
        ]
        .concat()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_peer_has_an_owner_until_it_closes_its_socket() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        assert!(can_tell_owners());
        let peer = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (ours, _) = listener.accept().await.unwrap();
        peer.shutdown(std::net::Shutdown::Write).unwrap();
        assert_eq!(owner_of_peer(&ours).unwrap(), Owner::ThisUser);
        drop(peer);
        assert!(owner_of_peer(&ours).is_err());
    }
}
