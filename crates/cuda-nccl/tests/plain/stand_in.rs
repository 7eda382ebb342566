//! A stand-in for `libnccl`, which moves nothing and logs its calls to the file `CALLS`.
//!
//! As in NCCL's non-blocking mode, a group is in progress when it ends. An all-reduce of 13 elements stays so
//! for good, and one of 14 later gives a remote error.

#![allow(non_snake_case)]

use std::cell::Cell;
use std::io::Write;

const REMOTE_ERROR: u32 = 6;
const IN_PROGRESS: u32 = 7;

pub struct Comm {
    rank: i32,
    /// The next answers about its state, last first, and then the one that lasts.
    states: Vec<u32>,
}

#[repr(C)]
pub struct Id([u8; 128]);

const ID: [u8; 128] = {
    let mut id = [0xfe; 128];
    id[1] = 0;
    id
};

thread_local!(static IS_GROUPED: Cell<bool> = const { Cell::new(false) });

fn log(comm: &Comm, call: &str) -> u32 {
    let path = std::env::var("CALLS").unwrap();
    let mut file = std::fs::File::options().append(true).open(path).unwrap();
    file.write_all(format!("{} {call}\n", comm.rank).as_bytes())
        .unwrap();
    0
}

fn enqueue(comm: &mut Comm, call: &str) -> u32 {
    assert!(IS_GROUPED.get());
    comm.states = vec![0, IN_PROGRESS];
    log(comm, call)
}

macro_rules! export {
    ($(fn $name:ident($($argument:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($argument)*) $(-> $result)? $body
    )*};
}

export! {
    fn ncclGetVersion(version: &mut i32) -> u32 {
        *version = 22803;
        0
    }
    fn ncclGetLastError(_: usize) -> *const u8 {
        c"".as_ptr().cast()
    }
    fn ncclGetUniqueId(id: &mut Id) -> u32 {
        id.0 = ID;
        0
    }
    fn ncclCommInitRankConfig(comm: &mut *mut Comm, _: i32, id: Id, rank: i32, config: &[u32; 5]) -> u32 {
        assert_eq!((id.0, config[2], config[4]), (ID, 0xcafe_beef, 0));
        *comm = Box::into_raw(Box::new(Comm { rank, states: vec![0, IN_PROGRESS] }));
        IN_PROGRESS
    }
    fn ncclCommGetAsyncError(comm: &mut Comm, state: &mut u32) -> u32 {
        *state = if comm.states.len() > 1 { comm.states.pop().unwrap() } else { comm.states[0] };
        0
    }
    fn ncclGroupStart() -> u32 {
        assert!(!IS_GROUPED.replace(true));
        0
    }
    fn ncclGroupEnd() -> u32 {
        assert!(IS_GROUPED.replace(false));
        IN_PROGRESS
    }
    fn ncclAllReduce(_: u64, _: u64, count: usize, of: u32, op: u32, comm: &mut Comm, _: usize) -> u32 {
        enqueue(comm, &format!("all_reduce({count},{of},{op})"));
        match count {
            13 => comm.states = vec![IN_PROGRESS],
            14 => comm.states = vec![REMOTE_ERROR, 0],
            _ => {}
        }
        0
    }
    fn ncclSend(_: u64, count: usize, _: u32, peer: i32, comm: &mut Comm, _: usize) -> u32 {
        enqueue(comm, &format!("send({count},{peer})"))
    }
    fn ncclRecv(_: u64, count: usize, _: u32, peer: i32, comm: &mut Comm, _: usize) -> u32 {
        enqueue(comm, &format!("receive({count},{peer})"))
    }
    fn ncclCommFinalize(comm: &mut Comm) -> u32 {
        log(comm, "finalize")
    }
    fn ncclCommDestroy(comm: Box<Comm>) -> u32 {
        log(&comm, "destroy")
    }
    fn ncclCommAbort(comm: Box<Comm>) -> u32 {
        log(&comm, "abort")
    }
}
