//! A TCP connection between each pair of ranks, for NCCL's id and the checks. No elements cross it.
//!
//! A message is its length and then text. Before a rank closes its connections it sends its **last words**:
//! the cause of its failure, or nothing if it leaves in order. A rank that says none has died.

mod meeting;

use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown, TcpStream};
use std::time::Duration;

use cuda_driver::{Error, ErrorKind, Result};
pub(crate) use meeting::listen;

use crate::deadline::Deadline;

const LONGEST_MESSAGE: usize = 1 << 24;
/// Starts last words. No text holds this byte.
const LAST_WORDS: u8 = 0xff;

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) rank: usize,
    /// By rank, with none for this one.
    peers: Vec<Option<TcpStream>>,
    /// The address at which the others reach this rank.
    pub(crate) host: IpAddr,
}

impl Link {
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
            // A peer that no longer listens may have said why.
            (read(socket, deadline).and_then(|answer| sent.map(|()| answer)))
                .map_err(|error| lost(*peer, &error, deadline))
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

    /// Ends every wait on this link, here and on the other ranks, who are told the `cause`.
    pub(crate) fn close(&self, cause: Option<&Error>) {
        let words = format!("{:.1000}", cause.map_or(String::new(), Error::to_string));
        let words = [&[LAST_WORDS], words.as_bytes()].concat();
        let deadline = Deadline::after(Duration::from_millis(100));
        for socket in self.peers.iter().flatten() {
            let _ = write(socket, &words, deadline);
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// What became of the first peer that has died or failed. It does not block, and takes no message.
    pub(crate) fn lost_peer(&self) -> Option<Error> {
        self.first_loss(true)
    }

    /// The same for a peer that has failed, and so will abort its kernels.
    pub(crate) fn failed_peer(&self) -> Option<Error> {
        self.first_loss(false)
    }

    fn first_loss(&self, counts_the_dead: bool) -> Option<Error> {
        let fate = |(peer, socket): (usize, &Option<TcpStream>)| {
            let socket = socket.as_ref().filter(|socket| is_closed(socket))?;
            // A peer is at most two messages ahead, and those are short.
            let mut unread = vec![0; 1 << 15];
            let len = socket.peek(&mut unread).unwrap_or(0);
            let error = match unread[..len].iter().rposition(|&byte| byte == LAST_WORDS) {
                Some(at) if at + 1 == len => return None,
                Some(at) => last_words(&unread[at + 1..len]),
                None if counts_the_dead => io::ErrorKind::UnexpectedEof.into(),
                None => return None,
            };
            Some(lost(peer, &error, Deadline::after(Duration::ZERO)))
        };
        self.peers.iter().enumerate().find_map(fate)
    }
}

/// Whether the other end will send no more.
#[cfg(target_os = "linux")]
fn is_closed(socket: &TcpStream) -> bool {
    let mut entry = libc::pollfd {
        fd: std::os::fd::AsRawFd::as_raw_fd(socket),
        events: libc::POLLRDHUP,
        revents: 0,
    };
    // SAFETY: the call reads and writes that one entry.
    unsafe { libc::poll(&mut entry, 1, 0) > 0 }
}

/// NCCL exists for Linux only.
#[cfg(not(target_os = "linux"))]
fn is_closed(_: &TcpStream) -> bool {
    false
}

fn last_words(words: &[u8]) -> io::Error {
    io::Error::other(match words {
        [] => "has dropped its communicator".into(),
        cause => format!("has failed: {}", String::from_utf8_lossy(cause)),
    })
}

fn lost(peer: usize, error: &io::Error, deadline: Deadline) -> Error {
    let fate = match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
            return deadline.missed(format_args!("rank {peer} did not answer"));
        }
        io::ErrorKind::Other => error.to_string(),
        io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => {
            "has died or exited".into()
        }
        _ => format!("has died or exited ({error})"),
    };
    Error::new(ErrorKind::Io, format!("rank {peer} {fate}"))
}

fn write(mut socket: &TcpStream, message: impl AsRef<[u8]>, deadline: Deadline) -> io::Result<()> {
    let message = message.as_ref();
    socket.set_write_timeout(Some(deadline.left()))?;
    socket.write_all(&[&(message.len() as u64).to_le_bytes(), message].concat())
}

fn read(mut socket: &TcpStream, deadline: Deadline) -> io::Result<String> {
    socket.set_read_timeout(Some(deadline.left()))?;
    let mut len = [0; 8];
    socket.read_exact(&mut len)?;
    let len = u64::from_le_bytes(len);
    if len > LONGEST_MESSAGE as u64 {
        return Err(io::Error::other(format!("sent a message of {len} bytes")));
    }
    let mut message = vec![0; len as usize];
    socket.read_exact(&mut message)?;
    match &message[..] {
        [LAST_WORDS, words @ ..] => Err(last_words(words)),
        text => Ok(String::from_utf8_lossy(text).into()),
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::net::{Ipv4Addr, SocketAddr, TcpListener};
    use std::thread;

    use super::meeting::GREETING;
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
        assert!(error(2).starts_with("rank 2 has died"));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_rank_that_leaves_in_order_is_not_lost_and_one_that_fails_says_why() {
        let links = linked(3, |link| link);
        let error = |peer| links[0].swap(&[(peer, "x".into())], soon()).unwrap_err();
        links[1].close(None);
        links[2].close(Some(&Error::invalid("on purpose")));
        let patience = soon();
        while links[0].lost_peer().is_none() && !patience.has_passed() {
            thread::yield_now();
        }
        let causes = [links[0].lost_peer().unwrap(), error(2), error(1)];
        let failed = "rank 2 has failed: on purpose";
        assert_eq!(
            causes.map(|error| error.to_string()),
            [failed, failed, "rank 1 has dropped its communicator"]
        );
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
                write(&socket, format!("{GREETING} {claim} -"), soon()).unwrap();
                socket
            });
            let error = Link::host(&listener, 3, soon()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
