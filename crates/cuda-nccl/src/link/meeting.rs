//! Making a link: every rank learns the others' addresses, and connects to each.

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use cuda_driver::{Error, ErrorKind, Result, refuse};

use super::{Link, lost, read, write};
use crate::deadline::Deadline;

/// Starts the first message of a connection, which tells a rank from a stray client.
pub(super) const GREETING: &str = "cuda-nccl/1";
/// How long a client that says nothing may hold up the others.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(5);

impl Link {
    /// Rank 0's part of a rendezvous: collects the others' addresses, and gives each the whole list.
    pub(crate) fn host(listener: &TcpListener, size: usize, deadline: Deadline) -> Result<Self> {
        let guests = accept(listener, 0, size, deadline)?;
        // A listener on all interfaces is known by the one that a guest reached.
        let address = match guests.last() {
            Some((guest, _)) => guest.local_addr(),
            None => listener.local_addr(),
        };
        let (own, address) = listen((address.map_err(socket_error)?.ip(), 0).into())?;
        let mut table = address.to_string();
        guests
            .iter()
            .for_each(|(_, address)| table += &format!(" {address}"));
        for (index, (guest, _)) in guests.iter().enumerate() {
            write(guest, &table, deadline).map_err(|error| lost(index + 1, &error, deadline))?;
        }
        drop(guests);
        Self::mesh(0, &table.split(' ').collect::<Vec<_>>(), &own, deadline)
    }

    /// The part of any other rank. `root` has the addresses that rank 0 may be at.
    pub(crate) fn join(
        root: &[SocketAddr],
        rank: usize,
        size: usize,
        deadline: Deadline,
    ) -> Result<Self> {
        let socket = connect(root, 0, deadline)?;
        let (own, address) = listen((socket.local_addr().map_err(socket_error)?.ip(), 0).into())?;
        let table = write(
            &socket,
            format!("{GREETING} {rank} {size} {address}"),
            deadline,
        )
        .and_then(|()| read(&socket, deadline))
        .map_err(|error| lost(0, &error, deadline).during("waiting for all ranks to join"))?;
        let table: Vec<_> = table.split(' ').collect();
        if table.len() != size {
            refuse!(
                "rank 0 has {} ranks, but rank {rank} has {size}",
                table.len()
            );
        }
        Self::mesh(rank, &table, &own, deadline)
    }

    /// Connects to each lower rank, and accepts each higher one.
    fn mesh(rank: usize, table: &[&str], own: &TcpListener, deadline: Deadline) -> Result<Self> {
        let (size, mut peers) = (table.len(), Vec::new());
        for (peer, address) in table[..rank].iter().enumerate() {
            let Ok(address) = address.parse() else {
                refuse!("rank {peer} gave `{address}` as its address");
            };
            let socket = connect(&[address], peer, deadline)?;
            write(&socket, format!("{GREETING} {rank} {size} -"), deadline)
                .map_err(|error| lost(peer, &error, deadline))?;
            peers.push(Some(socket));
        }
        peers.push(None);
        peers.extend(
            accept(own, rank, size, deadline)?
                .into_iter()
                .map(|(socket, _)| Some(socket)),
        );
        let host = own.local_addr().map_err(socket_error)?.ip();
        Ok(Self { rank, peers, host })
    }

    /// A link of the ranks that give the same colour, in the order of their keys and then of their ranks.
    pub(crate) fn split(&self, colour: u32, key: i64, deadline: Deadline) -> Result<Self> {
        let (own, address) = listen((self.host, 0).into())?;
        let offers = self.tell_all(&format!("split {colour} {key} {address}"), deadline)?;
        let mut members = Vec::new();
        for (rank, offer) in offers.iter().enumerate() {
            let ["split", theirs, key, address] = offer.split(' ').collect::<Vec<_>>()[..] else {
                refuse!(
                    "the ranks disagree: rank {} calls split, but rank {rank} calls {offer}",
                    self.rank
                );
            };
            if theirs.parse() == Ok(colour) {
                members.push((key.parse::<i64>().ok(), rank, address));
            }
        }
        members.sort_unstable();
        let rank = members
            .iter()
            .take_while(|member| member.1 != self.rank)
            .count();
        let table: Vec<_> = members.iter().map(|member| member.2).collect();
        Self::mesh(rank, &table, &own, deadline)
    }
}

fn socket_error(error: io::Error) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("a socket between the ranks failed: {error}"),
    )
}

/// A listener that does not block, and the address that it got.
pub(crate) fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let bound = TcpListener::bind(address).and_then(|listener| {
        listener.set_nonblocking(true)?;
        listener.local_addr().map(|address| (listener, address))
    });
    bound.map_err(|error| {
        Error::new(
            ErrorKind::Io,
            format!("cannot listen on {address}: {error}"),
        )
    })
}

/// Keeps trying, since the peer may not have started yet.
fn connect(addresses: &[SocketAddr], peer: usize, deadline: Deadline) -> Result<TcpStream> {
    loop {
        for address in addresses {
            if let Ok(socket) = TcpStream::connect_timeout(address, deadline.left().min(LONGEST_SILENCE))
                // With no listener on a port of its own host, TCP can connect a socket to itself.
                && socket.local_addr().ok() != Some(*address)
            {
                socket.set_nodelay(true).map_err(socket_error)?;
                return Ok(socket);
            }
        }
        if deadline.has_passed() {
            return Err(deadline.missed(format_args!("rank {peer} was not found at {addresses:?}")));
        }
        thread::sleep(RETRY);
    }
}

/// A connection from each rank above `rank`, in order, with the last word of its greeting.
fn accept(
    listener: &TcpListener,
    rank: usize,
    size: usize,
    deadline: Deadline,
) -> Result<Vec<(TcpStream, String)>> {
    let mut guests = std::collections::BTreeMap::new();
    while rank + 1 + guests.len() < size {
        if deadline.has_passed() {
            let absent: Vec<_> = (rank + 1..size)
                .filter(|it| !guests.contains_key(it))
                .take(16)
                .collect();
            return Err(deadline.missed(format_args!("ranks {absent:?} of {size} did not join")));
        }
        let socket = match listener.accept() {
            Ok((socket, _)) => socket,
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::ConnectionAborted
                ) =>
            {
                thread::sleep(RETRY);
                continue;
            }
            Err(error) => return Err(socket_error(error)),
        };
        let greeting = (socket.set_nonblocking(false))
            .and_then(|()| socket.set_nodelay(true))
            .and_then(|()| {
                read(
                    &socket,
                    Deadline::after(deadline.left().min(LONGEST_SILENCE)),
                )
            })
            .unwrap_or_default();
        let [GREETING, peer, theirs, word] = greeting.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        if theirs.parse() != Ok(size) {
            refuse!("rank {rank} has {size} ranks, but rank {peer} has {theirs}");
        }
        match peer.parse::<usize>() {
            Ok(peer) if (rank + 1..size).contains(&peer) && !guests.contains_key(&peer) => {
                guests.insert(peer, (socket, word.to_owned()));
            }
            _ => refuse!("two processes claim rank {peer}; give each job an address of its own"),
        }
    }
    Ok(guests.into_values().collect())
}
