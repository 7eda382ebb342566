//! Combines the totals of a team's members.

use super::accumulator::Accumulator;
use super::analysis::Analysis;
use super::teams::Teams;
use super::writer::{Unrolled, Writer, index};
use crate::Dialect;
use crate::thread::{Build, Expr, Operator, Rounds, Shuffle, Type, Unroll, WARP};

/// How the members reach each other's totals.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Combining {
    /// By shuffles within each warp, and then through a slot of shared memory for each warp.
    Warps,
    /// Through a slot for each thread.
    Tree,
}

impl Combining {
    /// Shuffles need members that are neighbours, and pay only where the dialect has its own.
    pub(super) fn of(analysis: &Analysis<'_>, columns: bool, threads: usize) -> Self {
        match analysis.profile.dialect {
            Dialect::Cuda if !columns && threads >= WARP => Self::Warps,
            Dialect::Cuda | Dialect::OpenCl => Self::Tree,
        }
    }

    /// Whether a group has the shared memory for all of these.
    pub(super) fn fits(
        self,
        analysis: &Analysis<'_>,
        threads: usize,
        accumulators: &[Accumulator],
    ) -> bool {
        let bytes = accumulators
            .iter()
            .map(|one| self.slots(threads) * one.local_bytes() + 32);
        bytes.sum::<usize>() <= analysis.profile.local_bytes
    }

    fn slots(self, threads: usize) -> usize {
        match self {
            Self::Warps => threads / WARP,
            Self::Tree => threads,
        }
    }
}

/// Counts `gap` down from half of `span`, by halves.
fn halving(span: &Expr) -> Rounds {
    Rounds {
        counter: "gap".into(),
        start: span / 2,
        condition: index("gap").gt(0),
        step: (Operator::Div, Expr::whole(Type::Index, 2)),
        unroll: Unroll::Freely,
    }
}

/// Leaves each team's result with its first member. No slot is written twice, so one barrier a
/// level is enough.
pub(super) fn gather_result(writer: &mut Writer<'_>, teams: &Teams, accumulators: &[&Accumulator]) {
    let (threads, lanes) = (teams.threads, Unrolled::lanes(teams.widths().0));
    let [thread, member] = ["thread", "member"].map(index);
    for one in accumulators {
        one.declare_shared(writer, threads);
    }
    writer.count(halving(&index("team")), |writer, gap| {
        let partner = match teams.columns {
            true => &thread + &gap * index("teams"),
            false => &thread + &gap,
        };
        writer.when((&member - &gap).lt(&gap), |writer| {
            writer.unroll(lanes, |writer| {
                (accumulators.iter()).for_each(|one| one.give(writer, &thread, threads));
            });
        });
        writer.barrier();
        writer.when(member.lt(gap), |writer| {
            writer.unroll(lanes, |writer| {
                (accumulators.iter()).for_each(|one| one.take(writer, &partner, threads));
            });
        });
    });
}

/// Leaves each team's result with every member, bit for bit the same.
pub(super) fn share_result(writer: &mut Writer<'_>, teams: &Teams, accumulators: &[&Accumulator]) {
    let [thread, member, team] = ["thread", "member", "team"].map(index);
    match Combining::of(writer.analysis, teams.columns, teams.threads) {
        _ if accumulators.is_empty() => {}
        Combining::Warps => {
            share_among_warps(writer, [&team, &member], teams.threads, accumulators)
        }
        Combining::Tree => {
            gather_result(writer, teams, accumulators);
            let first = if teams.columns {
                index("own")
            } else {
                &thread - &member
            };
            publish(
                writer,
                member.equals(0),
                [&thread, &first],
                teams.threads,
                accumulators,
            );
        }
    }
}

/// [`share_result`] by shuffles, given the size of a team and the thread's rank in it.
pub(super) fn share_among_warps(
    writer: &mut Writer<'_>,
    [team, member]: [&Expr; 2],
    threads: usize,
    accumulators: &[&Accumulator],
) {
    let (thread, slots) = (index("thread"), Combining::Warps.slots(threads));
    within_warp(
        writer,
        &team.lt(WARP).select(team.clone(), WARP),
        accumulators,
    );
    accumulators
        .iter()
        .for_each(|one| one.declare_shared(writer, slots));
    writer.when(team.gt(WARP), |writer| {
        let warps = writer.define("warps", team / WARP);
        let taken = (&thread - member) / WARP + (&thread & (&warps - 1));
        publish(
            writer,
            (&thread % WARP).equals(0),
            [&(&thread / WARP), &taken],
            slots,
            accumulators,
        );
        within_warp(writer, &warps, accumulators);
    });
}

/// Each thread that `gives` puts its totals in the slot `own`, and then every thread adopts `taken`.
fn publish(
    writer: &mut Writer<'_>,
    gives: Expr,
    [own, taken]: [&Expr; 2],
    slots: usize,
    accumulators: &[&Accumulator],
) {
    writer.when(gives, |writer| {
        accumulators
            .iter()
            .for_each(|one| one.give(writer, own, slots))
    });
    writer.barrier();
    accumulators
        .iter()
        .for_each(|one| one.adopt(writer, taken, slots));
}

/// Gives each `span` neighbouring threads the result of their totals. Partners can differ in the
/// sign of a zero, so all take that of the first.
fn within_warp(writer: &mut Writer<'_>, span: &Expr, accumulators: &[&Accumulator]) {
    writer.count(halving(span), |writer, gap| {
        for one in accumulators {
            let other = one.shuffled(writer, Shuffle::Xor, &gap);
            one.merge(writer, other);
        }
    });
    writer.block(None, |writer| {
        let first = index("thread") % WARP - (index("thread") & (span - 1));
        for one in accumulators {
            let other = one.shuffled(writer, Shuffle::At, &first);
            one.replace(writer, other);
        }
    });
}
