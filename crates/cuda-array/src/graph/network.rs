//! The middle of some nodes, by a network of comparisons.
//!
//! Comparisons that do not lead to the middle are dropped with their nodes.

use cuda_kernel_ir::BinaryOp::{Max, Min};

use super::Expr;

/// The middle of the nodes of all columns, or the upper of two. There are at least two columns.
///
/// Each column is sorted alone, and then merged with its neighbour. So windows that overlap make
/// many of the same comparisons, which a thread that has several of them makes once.
pub(super) fn middle(columns: Vec<Vec<Expr>>) -> Expr {
    let rank = columns.iter().map(Vec::len).sum::<usize>() / 2;
    let mut lists = Vec::from_iter(columns.iter().map(|column| sorted(column)));
    while lists.len() > 2 {
        let pairs = lists.chunks(2);
        lists = pairs
            .map(|pair| merged(&pair[0], pair.get(1).map_or(&[], Vec::as_slice)))
            .collect();
    }
    // Of every way to take `rank + 1` from the starts of the two, it is the least greatest.
    let (a, b) = (&lists[0], &lists[1]);
    let greatest = |taken: usize| match (taken.checked_sub(1), rank.checked_sub(taken)) {
        (Some(own), Some(other)) => a[own].with(Max, &b[other]),
        (Some(own), None) => a[own].clone(),
        (None, _) => b[rank].clone(),
    };
    let ways = (rank + 1).saturating_sub(b.len())..=a.len().min(rank + 1);
    let least = ways
        .map(greatest)
        .reduce(|least, next| least.with(Min, &next));
    least.expect("the rank is within the two")
}

fn sorted(values: &[Expr]) -> Vec<Expr> {
    match values.split_at(values.len() / 2) {
        ([], one) => one.to_vec(),
        (first, second) => merged(&sorted(first), &sorted(second)),
    }
}

/// Batcher's odd-even merge of two sorted lists.
fn merged(a: &[Expr], b: &[Expr]) -> Vec<Expr> {
    let in_order = |a: &Expr, b: &Expr| [a.with(Min, b), a.with(Max, b)];
    match (a, b) {
        ([], only) | (only, []) => only.to_vec(),
        ([a], [b]) => in_order(a, b).into(),
        _ => {
            let every_other =
                |list: &[Expr], first| Vec::from_iter(list.iter().skip(first).step_by(2).cloned());
            let [even, odd] =
                [0, 1].map(|first| merged(&every_other(a, first), &every_other(b, first)));
            let pairs = odd.len().min(even.len() - 1);
            let exchanged = (0..pairs).flat_map(|n| in_order(&odd[n], &even[n + 1]));
            let rest = odd[pairs..].iter().chain(&even[pairs + 1..]).cloned();
            [even[0].clone()]
                .into_iter()
                .chain(exchanged)
                .chain(rest)
                .collect()
        }
    }
}
