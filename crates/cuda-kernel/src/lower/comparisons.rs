//! Hides the operands of some comparisons from NVIDIA's optimiser, which gets them wrong.
//!
//! Take a loop that is left where a counter has wrapped past its own start, as in
//! `if (b + i < b) goto done;`. NVRTC 12.0 to 13.5 and NVIDIA's OpenCL conclude that this happens in
//! the first round or never, and drop the later rounds or the test. A check for overflow or of a
//! range is such a test, and so may be any comparison of two integers that are not constants.
//!
//! So in a loop that can be left early, the operands of those pass through an empty `asm`. That
//! costs no instruction, and the fast versions of loops have no such exits.

use cuda_kernel_ir::ScalarType::U64;
use cuda_kernel_ir::thread::{Expr, Helper, Node, Operator, Statement};

/// `may_leave` says whether the statements are in such a loop.
pub(super) fn hide(statements: &mut [Statement], may_leave: bool) {
    for statement in statements {
        match statement {
            Statement::Let(_, value) if may_leave => *value = hidden(value),
            Statement::Block(_, body) => hide(body, may_leave),
            Statement::If(_, then, otherwise) => {
                hide(then, may_leave);
                hide(otherwise, may_leave);
            }
            Statement::For(_, body) | Statement::Loop(body) => {
                let may_leave = may_leave || has_exit(body);
                hide(body, may_leave);
            }
            _ => {}
        }
    }
}

fn has_exit(body: &[Statement]) -> bool {
    let (mut labels, mut leaves) = (Vec::new(), false);
    for statement in body {
        statement.visit(&mut |inner| match inner {
            Statement::Block(Some(label), _) => labels.push(*label),
            Statement::Leave(label) => leaves |= !labels.contains(label),
            _ => {}
        });
    }
    leaves
}

/// The same value. The lowering orders integers only in a test, in a sum of tests, or in a choice.
fn hidden(value: &Expr) -> Expr {
    use Operator::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    let varies = |side: &Expr| side.ty().is_integer() && !matches!(side.node(), Node::Integer(_));
    match value.node() {
        Node::Operator(order @ (Lt | Le | Gt | Ge), both) if both.iter().all(varies) => {
            let through = |side: &Expr| Expr::helper(Helper::Hidden, [side.to(U64)]).to(side.ty());
            through(&both[0]).apply(*order, through(&both[1]))
        }
        Node::Operator(joint @ (And | Or | Eq | Ne), [a, b]) => hidden(a).apply(*joint, hidden(b)),
        Node::Select([test, then, otherwise]) => hidden(test).select(then.clone(), otherwise),
        _ => value.clone(),
    }
}
