//! How the ranks of several processes find each other.

use std::env;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use cuda_driver::{Context, Error, ErrorKind, Result, refuse};

use crate::Communicator;
use crate::deadline::Deadline;
use crate::link::{self, Link};

const ADDRESS_VARIABLE: &str = "MANAGED_CUDA_RENDEZVOUS";
const USUAL_ADDRESS: &str = "127.0.0.1:29501";
const USUAL_PORT: usize = 29501;
pub(crate) const USUAL_TIMEOUT: Duration = Duration::from_secs(300);

/// The variables for the size, the rank and the local rank. One launcher may start another, so the
/// innermost comes first. A batch script has `SLURM_NTASKS` too, but only `srun` sets that of a step.
const LAUNCHERS: [[&str; 3]; 3] = [
    ["WORLD_SIZE", "RANK", "LOCAL_RANK"],
    [
        "OMPI_COMM_WORLD_SIZE",
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_LOCAL_RANK",
    ],
    ["SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID"],
];

/// This process's place among the ranks, and where it meets them.
///
/// ```
/// use std::time::Duration;
///
/// let rendezvous = cuda_nccl::Rendezvous::new(1, 4)?
///     .address("node0:29501")
///     .timeout(Duration::from_secs(30));
/// assert_eq!((rendezvous.rank(), rendezvous.size()), (1, 4));
/// # Ok::<(), cuda_nccl::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rendezvous {
    rank: usize,
    size: usize,
    local_rank: usize,
    /// None if the ranks are on several hosts, and nothing says where they meet.
    address: Option<String>,
    timeout: Duration,
}

impl Rendezvous {
    /// Rank `rank` of `size`, which meet at `127.0.0.1:29501`.
    pub fn new(rank: usize, size: usize) -> Result<Self> {
        if rank >= size || i32::try_from(size).is_err() {
            refuse!(
                "there is no rank {rank} of {size}: ranks count from 0, and are fewer than 2^31"
            );
        }
        Ok(Self {
            rank,
            size,
            local_rank: rank,
            address: Some(USUAL_ADDRESS.into()),
            timeout: USUAL_TIMEOUT,
        })
    }

    /// What `torchrun`, Open MPI's `mpirun` or `srun` says, or the only rank if there is no launcher.
    ///
    /// The address is `MANAGED_CUDA_RENDEZVOUS`, else `MASTER_ADDR` with the port after `MASTER_PORT`,
    /// else port 29501 of the first host of an `srun` over several, else `127.0.0.1:29501`.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(&|name| env::var(name).ok().filter(|text| !text.is_empty()))
    }

    fn from_variables(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let number = |name: &str| match variable(name) {
            Some(text) => (text.parse::<usize>()).map_err(|_| {
                Error::invalid(format_args!("{name} is `{text}`, not a whole number"))
            }),
            None => refuse!("the launcher has not set {name}"),
        };
        let mut this = Self::new(0, 1)?;
        let Some([size, rank, local]) = LAUNCHERS.iter().find(|it| variable(it[0]).is_some())
        else {
            return Ok(this);
        };
        let optional = |name| variable(name).map(|_| number(name)).transpose();
        this = Self::new(number(rank)?, number(size)?)?;
        this.local_rank = optional(local)?.unwrap_or(this.rank);
        if let Some(address) = variable(ADDRESS_VARIABLE) {
            this.address = Some(address);
        } else if let Some(host) = variable("MASTER_ADDR") {
            // `torchrun` listens on its own port.
            let port = optional("MASTER_PORT")?.map_or(USUAL_PORT, |port| port.saturating_add(1));
            this.address = Some(match host.parse() {
                Ok(IpAddr::V6(host)) => format!("[{host}]:{port}"),
                _ => format!("{host}:{port}"),
            });
        } else if size.starts_with("SLURM") && optional("SLURM_STEP_NUM_NODES")? > Some(1) {
            let hosts = variable("SLURM_STEP_NODELIST");
            this.address = hosts.map(|hosts| format!("{}:{USUAL_PORT}", first_host(&hosts)));
        } else if optional("OMPI_COMM_WORLD_LOCAL_SIZE")?.is_some_and(|here| here < this.size) {
            this.address = None;
        }
        Ok(this)
    }

    /// The `host:port` on which rank 0 listens. Whoever can reach it can join as a rank.
    #[must_use]
    pub fn address(mut self, address: impl Into<String>) -> Self {
        self.address = Some(address.into());
        self
    }

    /// How long to wait for the others to join, and then [for each operation](Communicator::set_timeout).
    /// It is five minutes unless set.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// This process's rank.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Its rank among those of its host, which usually chooses the GPU. Where no launcher gives one,
    /// it is the rank.
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    /// Waits for all ranks, and makes this one's communicator in a device's primary context.
    ///
    /// # Errors
    /// If a rank is absent at the deadline, or two share a GPU. Also if the address is on loopback and
    /// `NCCL_SOCKET_IFNAME` is not set, since NCCL would then listen on the network.
    #[doc(alias = "ncclCommInitRank", alias = "ncclGetUniqueId")]
    pub fn connect(&self, context: &Context) -> Result<Communicator> {
        // This refuses a stream callback and the child of a fork, before either has met anyone.
        context.with_current(|| Ok(()))?;
        Communicator::over(self.link()?, context, self.timeout)
    }

    fn link(&self) -> Result<Link> {
        let deadline = Deadline::after(self.timeout);
        let Some(name) = &self.address else {
            refuse!(
                "the ranks are on several hosts; set {ADDRESS_VARIABLE} to the host of rank 0 and a \
                 port, such as node0:{USUAL_PORT}"
            );
        };
        let addresses: Vec<SocketAddr> = match name.to_socket_addrs() {
            Ok(addresses) => addresses.collect(),
            Err(error) => refuse!("the rendezvous `{name}` is not a known host:port: {error}"),
        };
        let link = if self.rank == 0 {
            let mut bound = Err(Error::new(ErrorKind::Io, format!("{name} has no address")));
            for mut address in addresses {
                // A single rank meets no one, so several such jobs can run at once.
                if self.size == 1 {
                    address.set_port(0);
                }
                bound = bound.or_else(|_| link::listen(address));
            }
            bound.and_then(|(listener, _)| Link::host(&listener, self.size, deadline))
        } else {
            Link::join(&addresses, self.rank, self.size, deadline)
        };
        link.map_err(|error| {
            error.noting(format_args!(
                "; {ADDRESS_VARIABLE}=host:port says where ranks meet"
            ))
        })
    }
}

/// The first of a list of Slurm's, such as `rack[2-3]gpu[07,09],login`, in which it is `rack2gpu07`.
fn first_host(list: &str) -> String {
    let mut host = String::new();
    // Text and ranges take turns.
    for (index, part) in list.split(['[', ']']).enumerate() {
        let ends: &[char] = if index % 2 == 0 { &[','] } else { &[',', '-'] };
        host.extend(part.split(ends).next());
        if index % 2 == 0 && part.contains(',') {
            break;
        }
    }
    host
}

/// Refuses to let NCCL listen on the network for ranks that met on loopback. Only the environment
/// tells NCCL where to listen, and a library cannot safely change that.
pub(crate) fn check_interface(host: IpAddr, is_named: bool) -> Result<()> {
    if host.is_loopback() && !is_named {
        refuse!(
            "the ranks met on loopback, but NCCL would listen on the network, with no authentication; \
             set NCCL_SOCKET_IFNAME=lo, or to the interface that it may use"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &str) -> Result<(usize, usize, usize, String)> {
        let pairs = || variables.split(' ').filter_map(|pair| pair.split_once('='));
        Rendezvous::from_variables(&|name| Some(pairs().find(|it| it.0 == name)?.1.into())).map(
            |it| {
                (
                    it.rank,
                    it.size,
                    it.local_rank,
                    it.address.unwrap_or_default(),
                )
            },
        )
    }

    #[test]
    fn each_launcher_is_understood() {
        let torchrun = "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 MASTER_ADDR=::1 MASTER_PORT=70";
        let srun = "SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3 SLURM_LOCALID=0";
        let mpirun = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=1";
        for (variables, (rank, size, local, address)) in [
            ("SLURM_PROCID=0 SLURM_NTASKS=8", (0, 1, 0, USUAL_ADDRESS)),
            (&format!("{srun} {torchrun}"), (5, 8, 1, "[::1]:71")),
            (mpirun, (3, 4, 1, USUAL_ADDRESS)),
            (&format!("{srun} {ADDRESS_VARIABLE}=a:9"), (2, 3, 0, "a:9")),
            (&format!("{srun} MASTER_ADDR=a"), (2, 3, 0, "a:29501")),
            (
                &format!("{srun} SLURM_STEP_NUM_NODES=1 SLURM_STEP_NODELIST=a"),
                (2, 3, 0, USUAL_ADDRESS),
            ),
            (
                &format!("{srun} SLURM_STEP_NUM_NODES=3 SLURM_STEP_NODELIST=r-[2-3]g[07,09],b[1]"),
                (2, 3, 0, "r-2g07:29501"),
            ),
            (
                &format!("{mpirun} OMPI_COMM_WORLD_LOCAL_SIZE=2"),
                (3, 4, 1, ""),
            ),
        ] {
            assert_eq!(
                read(variables).unwrap(),
                (rank, size, local, address.into())
            );
        }
    }

    #[test]
    fn a_bad_variable_is_named() {
        for (variables, cause) in [
            ("WORLD_SIZE=2", "has not set RANK"),
            ("WORLD_SIZE=two RANK=0", "WORLD_SIZE is `two`"),
            ("WORLD_SIZE=2 RANK=2", "no rank 2 of 2"),
        ] {
            assert!(read(variables).unwrap_err().to_string().contains(cause));
        }
        let error = Rendezvous::new(0, 2)
            .unwrap()
            .address("no port")
            .link()
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains("`no port` is not a known host:port")
        );
    }

    #[test]
    fn nccl_is_not_left_to_choose_an_interface_for_local_ranks() {
        let (local, remote) = ([127, 0, 0, 1].into(), [192, 0, 2, 1].into());
        assert!(check_interface(local, false).is_err());
        assert!(check_interface(local, true).is_ok() && check_interface(remote, false).is_ok());
    }
}
