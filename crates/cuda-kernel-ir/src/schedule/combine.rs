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
    if accumulators.is_empty() {
        return;
    }
    let [thread, member, team] = ["thread", "member", "team"].map(index);
    let combining = Combining::of(writer.analysis, teams.columns, teams.threads);
    let slots = combining.slots(teams.threads);
    let publish = |writer: &mut Writer<'_>, is_first: Expr, own: Expr, taken: Expr| {
        writer.when(is_first, |writer| {
            (accumulators.iter()).for_each(|one| one.give(writer, &own, slots));
        });
        writer.barrier();
        (accumulators.iter()).for_each(|one| one.adopt(writer, &taken, slots));
    };
    if combining == Combining::Tree {
        gather_result(writer, teams, accumulators);
        let first = if teams.columns {
            index("own")
        } else {
            &thread - &member
        };
        return publish(writer, member.equals(0), thread, first);
    }

    let span = team.lt(WARP).select(team.clone(), WARP);
    within_warp(writer, &span, accumulators);
    accumulators
        .iter()
        .for_each(|one| one.declare_shared(writer, slots));
    writer.when(team.gt(WARP), |writer| {
        let warps = writer.define("warps", team / WARP);
        let taken = (&thread - member) / WARP + (&thread & (&warps - 1));
        publish(writer, (&thread % WARP).equals(0), &thread / WARP, taken);
        within_warp(writer, &warps, accumulators);
    });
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
