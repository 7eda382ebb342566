//! Who is using a resource, and the claims that keep conflicting calls apart.
//!
//! A call into the driver can block for as long as its stream's queue is full, so no lock is held
//! across one. The calling thread holds a *claim* on the bytes instead, which stops only the
//! threads whose own work conflicts with it.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::repeat::Repeat;
use super::{History, Span, Ticket, Timeline};
use crate::Result;
use crate::error::refuse;
use crate::raw::lock;

/// A use that a thread is enqueueing, and that is not in the history yet.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Claim {
    pub(super) span: Span,
    pub(super) writes: bool,
}

impl Claim {
    #[inline]
    fn conflicts_with(self, other: Self) -> bool {
        (self.writes || other.writes) && self.span.overlaps(other.span)
    }
}

/// The claims that are held. There is seldom more than one.
#[derive(Default)]
struct Held {
    first: Option<Claim>,
    /// It is empty unless there is a first.
    others: Vec<Claim>,
}

impl Held {
    #[inline(always)]
    fn add(&mut self, claim: Claim) {
        match self.first {
            None => self.first = Some(claim),
            Some(_) => self.others.push(claim),
        }
    }

    #[inline(always)]
    fn remove(&mut self, claim: Claim) {
        match self.others.is_empty() {
            true => self.first = None,
            false => self.remove_one_of_several(claim),
        }
    }

    #[inline(never)]
    fn remove_one_of_several(&mut self, claim: Claim) {
        match self.others.iter().rposition(|&held| held == claim) {
            Some(index) => _ = self.others.swap_remove(index),
            None => self.first = self.others.pop(),
        }
    }
}

#[derive(Default)]
pub(super) struct Users {
    pub(super) history: History<Arc<Timeline>>,
    claims: Held,
    /// What the [`Repeat`] is armed for. A holder of the lock sees one only if that is busy.
    repeated: Option<(Arc<Timeline>, Claim)>,
    /// The claims that sleeping threads want.
    wanted: Vec<Claim>,
    host_readers: usize,
    host_writers: usize,
    /// Why work is refused, while another API has the resource. That counts as a host writer.
    lent: Option<&'static str>,
    /// Present while managed memory is attached to the host, or to this one stream.
    pub(super) attached: Option<Option<Arc<Timeline>>>,
}

impl Users {
    #[inline]
    pub(super) fn host_allows(&self, writes: bool) -> bool {
        self.host_writers == 0 && (!writes || self.host_readers == 0)
    }

    /// Refuses device work, or another guard, that would race with a host guard.
    #[inline]
    pub(super) fn check_host_allows(&self, writes: bool) -> Result<()> {
        if !self.host_allows(writes) {
            if let Some(refusal) = self.lent {
                refuse!("{refusal}");
            }
            let held = if self.host_writers > 0 {
                "write"
            } else {
                "read"
            };
            refuse!("the host holds a {held} guard of this memory, or forgot one; drop it first");
        }
        Ok(())
    }

    /// Refuses work on a stream that the memory is not attached to.
    #[inline]
    pub(super) fn check_attached(&self, timeline: &Arc<Timeline>) -> Result<()> {
        let owner = match &self.attached {
            None => return Ok(()),
            Some(None) => "the host",
            Some(Some(own)) if Arc::ptr_eq(own, timeline) || own.is_closed() => return Ok(()),
            Some(Some(_)) => "another stream",
        };
        refuse!(
            "this managed memory is attached to {owner}; call `attach_managed` on this stream first"
        );
    }

    pub(super) fn is_lent(&self) -> bool {
        self.lent.is_some()
    }

    pub(super) fn set_lent(&mut self, lent: Option<&'static str>) {
        self.host_writers += usize::from(lent.is_some());
        self.host_writers -= usize::from(mem::replace(&mut self.lent, lent).is_some());
    }

    pub(super) fn host_count(&mut self, writes: bool) -> &mut usize {
        if writes {
            &mut self.host_writers
        } else {
            &mut self.host_readers
        }
    }

    #[inline(always)]
    fn admits(&self, claims: impl Iterator<Item = Claim> + Clone, serial: bool) -> bool {
        self.is_unclaimed() || self.admits_beside(claims, serial)
    }

    #[inline(always)]
    fn is_unclaimed(&self) -> bool {
        self.claims.first.is_none() && self.wanted.is_empty() && self.repeated.is_none()
    }

    /// Readers give way to a writer that is waiting, since their claims could overlap for ever.
    #[cold]
    fn admits_beside(&self, mut claims: impl Iterator<Item = Claim> + Clone, serial: bool) -> bool {
        if serial {
            return self.claims.first.is_none();
        }
        let gives_way = claims.clone().all(|claim| !claim.writes);
        let wanted = if gives_way { &self.wanted[..] } else { &[] };
        let held = self.claims.first.iter().chain(&self.claims.others);
        let repeated = self.repeated.iter().map(|(_, claim)| claim);
        let others = held.chain(repeated).chain(wanted);
        !claims.any(|claim| others.clone().any(|other| other.conflicts_with(claim)))
    }
}

/// A resource's [`Users`] behind their lock.
#[derive(Default)]
pub(super) struct Roster {
    /// It is never armed if the resource is `serial`.
    repeat: Repeat,
    /// A launch that is no repeat takes it twice. Unlocking a spin lock is a plain store, so that costs what taking
    /// a mutex once does.
    users: SpinMutex<Users>,
    /// Whether any two claims conflict, as for a handle that only one thread may use at a time.
    pub(super) serial: bool,
    asleep: Mutex<()>,
    released: Condvar,
}

pub(super) type Locked<'a> = SpinMutexGuard<'a, Users>;

impl Roster {
    pub(super) fn new(serial: bool) -> Self {
        Self {
            serial,
            ..Self::default()
        }
    }

    /// Nothing that can block may be called while the result lives.
    #[inline(always)]
    pub(super) fn lock(&self) -> Locked<'_> {
        let mut users = match self.users.try_lock() {
            Some(users) => users,
            None => self.lock_contended(),
        };
        if users.repeated.is_some() {
            Self::settle(&self.repeat, &mut users);
        }
        users
    }

    /// Brings the history up to date with the repeat.
    #[inline(never)]
    fn settle(repeat: &Repeat, users: &mut Users) {
        if let Some((timeline, claim)) = &users.repeated {
            let (disarmed, ticket) = repeat.disarm(timeline, *claim);
            (users.history).record(timeline, ticket, claim.span, claim.writes);
            if disarmed {
                users.repeated = None;
            }
        }
    }

    /// Takes the place of a claim and of ordering, if this use is being repeated.
    #[inline(always)]
    pub(super) fn begin_repeat(&self, timeline: &Arc<Timeline>, claim: Claim) -> bool {
        self.repeat.begin(timeline, claim)
    }

    #[inline(always)]
    pub(super) fn end_repeat(
        &self,
        timeline: &Arc<Timeline>,
        claim: Claim,
        ticket: Option<Ticket>,
    ) {
        if self.repeat.end(timeline, claim, ticket) {
            self.give_way();
        }
    }

    /// Disarms the repeat, and wakes whoever waits for it.
    #[cold]
    fn give_way(&self) {
        self.release(self.lock(), []);
    }

    /// Adds the use of work that needed no wait, and gives up its claim.
    #[inline(never)]
    pub(super) fn record_and_release(&self, timeline: &Arc<Timeline>, claim: Claim) {
        let mut users = self.lock();
        // Read under the lock, so that threads which share a stream record rising tickets.
        let ticket = timeline.latest();
        let again =
            (users.history).record_noting_repeat(timeline, ticket, claim.span, claim.writes);
        users.claims.remove(claim);
        if again && !self.serial && users.is_unclaimed() {
            users.repeated = Some((timeline.clone(), claim));
            self.repeat.arm(timeline, claim, ticket);
        }
        self.release(users, []);
    }

    /// It ends by sleeping, so that a holder of lower priority gets to run.
    #[cold]
    fn lock_contended(&self) -> Locked<'_> {
        let mut tries = 0u64;
        loop {
            match tries {
                ..100 => std::hint::spin_loop(),
                100..110 => thread::yield_now(),
                _ => thread::sleep(Duration::from_micros(50)),
            }
            tries += 1;
            if !self.users.is_locked()
                && let Some(users) = self.users.try_lock()
            {
                return users;
            }
        }
    }

    pub(super) fn take_history(&mut self) -> History<Arc<Timeline>> {
        let users = self.users.get_mut();
        Self::settle(&self.repeat, users);
        mem::take(&mut users.history)
    }

    /// Takes a claim if that needs no wait and `is_free` agrees.
    #[inline(always)]
    pub(super) fn try_claim(&self, claim: Claim, is_free: impl FnOnce(&Users) -> bool) -> bool {
        let mut users = self.lock();
        let free = users.admits([claim].into_iter(), self.serial) && is_free(&users);
        if free {
            users.claims.add(claim);
        }
        free
    }

    /// Takes claims, once no other thread's conflict with them.
    #[inline]
    pub(super) fn claim(&self, claims: impl Iterator<Item = Claim> + Clone) -> Locked<'_> {
        let mut users = self.lock();
        if !users.admits(claims.clone(), self.serial) {
            users.wanted.extend(claims.clone());
            drop(users);
            users = self.await_turn(&claims.clone().collect::<Vec<_>>());
        }
        claims.for_each(|claim| users.claims.add(claim));
        users
    }

    #[cold]
    fn await_turn(&self, claims: &[Claim]) -> Locked<'_> {
        let mut asleep = lock(&self.asleep);
        loop {
            let mut users = self.lock();
            if users.admits(claims.iter().copied(), self.serial) {
                for claim in claims {
                    let index = users.wanted.iter().position(|wanted| wanted == claim);
                    users.wanted.swap_remove(index.expect("a wanted claim"));
                }
                return users;
            }
            // The end of a repeat can fail to wake us.
            let patience = match users.repeated {
                Some(_) => Duration::from_millis(1),
                None => Duration::MAX,
            };
            drop(users);
            let woken = self.released.wait_timeout(asleep, patience);
            asleep = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Gives up claims, and unlocks.
    #[inline(always)]
    pub(super) fn release(&self, mut users: Locked<'_>, claims: impl IntoIterator<Item = Claim>) {
        for claim in claims {
            users.claims.remove(claim);
        }
        let is_wanted = !users.wanted.is_empty();
        drop(users);
        if is_wanted {
            self.wake();
        }
    }

    #[cold]
    fn wake(&self) {
        drop(lock(&self.asleep));
        self.released.notify_all();
    }
}
