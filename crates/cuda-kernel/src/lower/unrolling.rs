//! Says how to unroll the loops that NVRTC gets wrong if it is left to choose.
//!
//! Take a loop that is left where a counter has wrapped past its own start, as in
//! `if (b + i < b) goto done;`. NVRTC 12.0 to 13.5 concludes that it has one round, and drops the
//! others. An overflow check is such a test, and so may be any comparison of two integers that are
//! not constants. With `#pragma unroll N` it does not count the rounds itself. That costs little,
//! since it unrolls a loop with several exits only where their number is constant.

use cuda_kernel_ir::ScalarType::U32;
use cuda_kernel_ir::thread::{Expr, Node, Operator, Rounds, Statement, Type, Unroll};

/// The most statements that a loop is unrolled into.
const MOST_UNROLLED: usize = 2000;

/// Gives each such loop its count. Returns how many statements there are once those are unrolled.
pub(super) fn pin(statements: &mut [Statement]) -> usize {
    statements.iter_mut().map(pin_one).sum()
}

fn pin_one(statement: &mut Statement) -> usize {
    match statement {
        Statement::Block(_, body) => pin(body),
        Statement::If(_, then, otherwise) => 1 + pin(then) + pin(otherwise),
        Statement::For(rounds, body) => {
            let each = 1 + pin(body);
            if rounds.unroll != Unroll::Freely || !is_at_risk(body) {
                return each;
            }
            let count = constant_count(rounds).filter(|&count| count <= MOST_UNROLLED / each);
            let copies = count.unwrap_or(1).max(1);
            rounds.unroll = Unroll::By(copies);
            copies * each
        }
        Statement::Loop(body) => {
            let each = 1 + pin(body);
            if is_at_risk(body) {
                // Only a loop with a counter takes a wish for unrolling.
                let endless = Rounds {
                    condition: Expr::whole(Type::Truth, 1),
                    ..Rounds::up("round", Expr::whole(U32, 0), 0, 1).unrolled(Unroll::By(1))
                };
                *statement = Statement::For(Box::new(endless), std::mem::take(body));
            }
            each
        }
        _ => 1,
    }
}

/// Whether a loop's body can leave it, and orders two integers that are not constants.
fn is_at_risk(body: &[Statement]) -> bool {
    let (mut labels, mut leaves, mut orders) = (Vec::new(), false, false);
    for statement in body {
        statement.visit(&mut |inner| match inner {
            Statement::Block(Some(label), _) => labels.push(*label),
            Statement::Leave(label) => leaves |= !labels.contains(label),
            Statement::Let(_, value) => orders |= is_order(value),
            _ => {}
        });
    }
    leaves && orders
}

fn is_order(value: &Expr) -> bool {
    use Operator::{Ge, Gt, Le, Lt};
    match value.node() {
        Node::Operator(Lt | Le | Gt | Ge, both) => both
            .iter()
            .all(|side| side.ty().is_integer() && constant(side).is_none()),
        Node::Operator(_, both) => both.iter().any(is_order),
        _ => false,
    }
}

fn constant(value: &Expr) -> Option<i128> {
    match *value.node() {
        Node::Integer(number) => Some(number),
        _ => None,
    }
}

/// The number of rounds of a loop that counts up between constants.
fn constant_count(rounds: &Rounds) -> Option<usize> {
    let Node::Operator(Operator::Lt, [_, end]) = rounds.condition.node() else {
        return None;
    };
    let distance = usize::try_from(constant(end)? - constant(&rounds.start)?).ok()?;
    let step = usize::try_from(constant(&rounds.step.1)?).ok()?;
    (step > 0).then(|| distance.div_ceil(step))
}
