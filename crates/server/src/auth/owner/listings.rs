//! Finds a socket's user in a listing of the machine's sockets.

use std::io;
use std::process::Command;

use super::Ends;

#[cfg(target_os = "linux")]
pub fn in_proc(ends: Ends) -> io::Result<Option<u32>> {
    let user = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        // A socket that its program has closed has no inode, and shows root as its user.
        [_, client, server, _, _, _, _, user, _, inode, ..] if inode != "0" => {
            let listed = Ends::new(hex_address(client)?, hex_address(server)?);
            user.parse().ok().filter(|_| listed == ends)
        }
        _ => None,
    };
    // A listing can skip a line while sockets come and go, so each gets three readings.
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].repeat(3);
    let mut listings = tables.into_iter().flat_map(std::fs::read_to_string);
    Ok(listings.find_map(|listing| listing.lines().find_map(user)))
}

/// Such as `0100007F:1F90`: words of 32 bits in the machine's byte order, and a port.
#[cfg(target_os = "linux")]
fn hex_address(text: &str) -> Option<std::net::SocketAddr> {
    let (address, port) = text.split_once(':')?;
    let words = u128::from_str_radix(address, 16).ok()?.to_be_bytes();
    let words = words.as_chunks().0.iter().flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes());
    let bytes: Vec<u8> = words.skip(16 - address.len().min(32) / 2).collect();
    let address = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(short) => std::net::IpAddr::from(short),
        Err(_) => <[u8; 16]>::try_from(bytes).ok()?.into(),
    };
    Some((address, u16::from_str_radix(port, 16).ok()?).into())
}

/// macOS comes with lsof, and has no public call for this. Only this user's sockets are listed.
pub fn in_lsof(ends: Ends) -> io::Result<Option<u32>> {
    let user = rustix::process::geteuid().as_raw();
    let mut lsof = Command::new(if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "lsof" });
    lsof.args(["-bnPwa", "-Fn", &format!("-u{user}"), &format!("-iTCP:{}", ends.client.port())]);
    let listing = lsof.output()?.stdout;
    let parse = |line: &str| {
        let (client, server) = line.strip_prefix('n')?.split_once("->")?;
        Some(Ends::new(client.parse().ok()?, server.parse().ok()?))
    };
    let is_listed = String::from_utf8_lossy(&listing).lines().any(|line| parse(line) == Some(ends));
    Ok(is_listed.then_some(user))
}
