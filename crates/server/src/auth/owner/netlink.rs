//! Asks Linux for one socket by its addresses, which costs the same however many there are.
//! The layouts are those of sock_diag(7).

use std::io::{self, Read};
use std::net::IpAddr;

use socket2::{Domain, Protocol, Socket, Type};

use super::Ends;

const AF_INET: u8 = 2;
const AF_INET6: u8 = 10;
const AF_NETLINK: i32 = 16;
const IPPROTO_TCP: u8 = 6;
const NETLINK_SOCK_DIAG: i32 = 4;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const LOOPBACK_INTERFACE: u32 = 1;
const NO_COOKIE: [u8; 8] = [0xff; 8];
/// `ESTABLISHED`, `FIN_WAIT1` and `FIN_WAIT2`. Failing a match, Linux answers with a listener.
const CONNECTED: [u8; 3] = [1, 4, 5];

/// The length of `nlmsghdr`, and the places of fields in the `inet_diag_msg` after it.
const HEADER: usize = 16;
const STATE: usize = HEADER + 1;
const USER: usize = HEADER + 64;
const INODE: usize = HEADER + 68;

pub fn find(ends: Ends) -> io::Result<Option<u32>> {
    let protocol = Protocol::from(NETLINK_SOCK_DIAG);
    let mut socket =
        Socket::new(Domain::from(AF_NETLINK), Type::DGRAM.nonblocking(), Some(protocol))?;
    // The answer is there by the time this returns.
    socket.send(&request(ends))?;
    let mut reply = [0; 512];
    let length = socket.read(&mut reply)?;
    let field = |at: usize| u32::from_ne_bytes(std::array::from_fn(|index| reply[at + index]));
    let is_found = length >= INODE + 4 && reply[4..6] == SOCK_DIAG_BY_FAMILY.to_ne_bytes();
    // A socket that its program has closed has no inode, and shows root as its user.
    let is_held = CONNECTED.contains(&reply[STATE]) && field(INODE) != 0;
    Ok((is_found && is_held).then(|| field(USER)))
}

/// An `nlmsghdr` and an `inet_diag_req_v2`.
fn request(Ends { client, server }: Ends) -> Vec<u8> {
    let padded = |address| match address {
        IpAddr::V4(address) => (u128::from(address.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(address) => address.octets(),
    };
    let (family, any_state) = (if client.is_ipv4() { AF_INET } else { AF_INET6 }, [0xff; 4]);
    let body = [
        &[family, IPPROTO_TCP, 0, 0][..],
        &any_state,
        &client.port().to_be_bytes(),
        &server.port().to_be_bytes(),
        &padded(client.ip()),
        &padded(server.ip()),
        &LOOPBACK_INTERFACE.to_ne_bytes(),
        &NO_COOKIE,
    ]
    .concat();
    let (length, sequence_and_sender) = ((HEADER + body.len()) as u32, [0; 8]);
    [
        &length.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &sequence_and_sender,
        &body,
    ]
    .concat()
}
