//! A TCP connection between each pair of ranks, for NCCL's id and the checks. No elements cross it.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use cuda_driver::{Error, ErrorKind, Result, refuse};

/// Starts the first message of a connection, which tells a rank from a stray client.
const GREETING: &str = "cuda-nccl/1";
const LONGEST_MESSAGE: usize = 1 << 24;
/// How long a client that says nothing may hold up the others.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(5);

/// The end of a wait, with the time allowed for messages.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    start: Instant,
    allowed: Duration,
}

impl Deadline {
    pub(crate) fn after(allowed: Duration) -> Self {
        let start = Instant::now();
        Self { start, allowed }
    }

    pub(crate) fn has_passed(self) -> bool {
        self.start.elapsed() >= self.allowed
    }

    /// Never zero, which sockets refuse.
    fn left(self) -> Duration {
        (self.allowed.saturating_sub(self.start.elapsed())).max(Duration::from_millis(1))
    }

    pub(crate) fn missed(self, what: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Io, format!("{what} within {:?}", self.allowed))
    }

    fn lost(self, peer: usize, error: &io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
                self.missed(format_args!("rank {peer} did not answer"))
            }
            _ => Error::new(
                ErrorKind::Io,
                format!("rank {peer} has failed or left ({error})"),
            ),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) rank: usize,
    /// By rank, with none for this one.
    peers: Vec<Option<TcpStream>>,
    /// The address at which the others reach this rank.
    pub(crate) host: IpAddr,
}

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
            write(guest, &table, deadline).map_err(|error| deadline.lost(index + 1, &error))?;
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
            &format!("{GREETING} {rank} {size} {address}"),
            deadline,
        )
        .and_then(|()| read(&socket, deadline))
        .map_err(|error| {
            deadline
                .lost(0, &error)
                .during("waiting for all ranks to join")
        })?;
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
            write(&socket, &format!("{GREETING} {rank} {size} -"), deadline)
                .map_err(|error| deadline.lost(peer, &error))?;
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

    pub(crate) fn size(&self) -> usize {
        self.peers.len()
    }

    /// Sends each peer its message, and returns the one that each of those sent.
    pub(crate) fn swap(
        &self,
        messages: &[(usize, String)],
        deadline: Deadline,
    ) -> Result<Vec<String>> {
        // One dead peer must not keep the message from the others, who would then blame this rank.
        let sent: Vec<_> = (messages.iter())
            .map(|(peer, text)| {
                self.peers[*peer]
                    .as_ref()
                    .map(|socket| write(socket, text, deadline))
            })
            .collect();
        let answer = |((peer, text), sent): (&(usize, String), Option<io::Result<()>>)| {
            let (Some(socket), Some(sent)) = (&self.peers[*peer], sent) else {
                return Ok(text.clone());
            };
            (sent.and_then(|()| read(socket, deadline)))
                .map_err(|error| deadline.lost(*peer, &error))
        };
        messages.iter().zip(sent).map(answer).collect()
    }

    /// Every rank's `text`, by rank.
    pub(crate) fn tell_all(&self, text: &str, deadline: Deadline) -> Result<Vec<String>> {
        let messages: Vec<_> = (0..self.size())
            .map(|peer| (peer, text.to_owned()))
            .collect();
        self.swap(&messages, deadline)
    }

    /// Ends every wait on this link, here and on the other ranks.
    pub(crate) fn close(&self) {
        for socket in self.peers.iter().flatten() {
            let _ = socket.shutdown(Shutdown::Both);
        }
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

fn write(mut socket: &TcpStream, text: &str, deadline: Deadline) -> io::Result<()> {
    socket.set_write_timeout(Some(deadline.left()))?;
    socket.write_all(&[&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat())
}

fn read(mut socket: &TcpStream, deadline: Deadline) -> io::Result<String> {
    socket.set_read_timeout(Some(deadline.left()))?;
    let mut len = [0; 8];
    socket.read_exact(&mut len)?;
    let len = u64::from_le_bytes(len);
    if len > LONGEST_MESSAGE as u64 {
        return Err(io::Error::other(format!(
            "it sent a message of {len} bytes"
        )));
    }
    let mut text = vec![0; len as usize];
    socket.read_exact(&mut text)?;
    String::from_utf8(text).map_err(io::Error::other)
}

#[cfg(test)]
pub(crate) mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    pub(crate) fn soon() -> Deadline {
        Deadline::after(Duration::from_secs(60))
    }

    fn brief() -> Deadline {
        Deadline::after(Duration::from_millis(100))
    }

    fn loopback() -> (TcpListener, SocketAddr) {
        listen((Ipv4Addr::LOCALHOST, 0).into()).unwrap()
    }

    /// What `work` returns on each of `size` linked ranks.
    pub(crate) fn linked<R: Send>(size: usize, work: impl Fn(Link) -> R + Sync) -> Vec<R> {
        let (listener, address) = loopback();
        let run = |rank| match rank {
            0 => work(Link::host(&listener, size, soon()).unwrap()),
            _ => work(Link::join(&[address], rank, size, soon()).unwrap()),
        };
        thread::scope(|scope| {
            let ranks: Vec<_> = (0..size)
                .map(|rank| scope.spawn(move || run(rank)))
                .collect();
            ranks.into_iter().map(|rank| rank.join().unwrap()).collect()
        })
    }

    #[test]
    fn every_rank_hears_every_other_on_loopback() {
        for size in 1..=4 {
            linked(size, |link| {
                let heard = link.tell_all(&link.rank.to_string(), soon()).unwrap();
                assert_eq!(heard, ["0", "1", "2", "3"][..size]);
                assert!(link.host.is_loopback());
            });
        }
    }

    #[test]
    fn a_split_orders_each_colour_by_key() {
        let heard = linked(5, |link| {
            let part = link
                .split(link.rank as u32 % 2, -(link.rank as i64), soon())
                .unwrap();
            part.tell_all(&link.rank.to_string(), soon())
                .unwrap()
                .concat()
        });
        assert_eq!(heard, ["420", "31", "420", "31", "420"]);
    }

    #[test]
    fn a_rank_that_has_left_or_is_silent_is_named() {
        let mut links = linked(3, |link| link);
        drop(links.pop());
        let error = |peer| {
            links[0]
                .swap(&[(peer, "x".into())], brief())
                .unwrap_err()
                .to_string()
        };
        assert_eq!(error(1), "rank 1 did not answer within 100ms");
        assert!(error(2).starts_with("rank 2 has failed or left"));
    }

    #[test]
    fn absent_ranks_are_named_and_a_stray_client_is_ignored() {
        let (listener, address) = loopback();
        let mut stray = TcpStream::connect(address).unwrap();
        stray.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
        let error = Link::host(&listener, 3, brief()).unwrap_err();
        assert_eq!(
            error.to_string(),
            "ranks [1, 2] of 3 did not join within 100ms"
        );
    }

    #[test]
    fn ranks_of_another_job_are_refused() {
        for (claims, cause) in [
            (["1 3", "1 3"], "claim rank 1"),
            (["1 3", "2 4"], "rank 2 has 4"),
        ] {
            let (listener, address) = loopback();
            let _guests = claims.map(|claim| {
                let socket = TcpStream::connect(address).unwrap();
                write(&socket, &format!("{GREETING} {claim} -"), soon()).unwrap();
                socket
            });
            let error = Link::host(&listener, 3, soon()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
