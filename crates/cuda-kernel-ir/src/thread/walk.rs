//! Walks over statements, for passes that must miss none.

use super::expression::{Expr, Node, Place, Step};
use super::statement::{Atomic, Passed, Statement};

/// It is given a place, and whether that may be written.
type Visit<'a> = &'a mut dyn FnMut(&Place, bool);

impl Statement {
    /// Calls `visit` with this statement and with every one inside it.
    pub fn visit(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        let (first, second): (&[Self], &[Self]) = match self {
            Self::Block(_, body) | Self::For(_, body) | Self::Loop(body) => (body, &[]),
            Self::If(_, then, otherwise) => (then, otherwise),
            _ => (&[], &[]),
        };
        first
            .iter()
            .chain(second)
            .for_each(|inner| inner.visit(visit));
    }

    /// Calls `visit` with every place that it or a statement inside it accesses, and whether that
    /// may be a write.
    pub fn accesses(&self, visit: &mut dyn FnMut(&Place, bool)) {
        self.visit(&mut |statement| match statement {
            Self::Let(_, value) | Self::If(value, ..) | Self::Return(Some(value)) => {
                loads(value, visit)
            }
            Self::Vote { condition, .. } => loads(condition, visit),
            Self::Store(place, value) => {
                access(place, true, visit);
                loads(value, visit);
            }
            Self::For(rounds, _) => {
                let heads = [&rounds.start, &rounds.condition, &rounds.step.1];
                heads.into_iter().for_each(|head| loads(head, visit));
            }
            Self::Atomic {
                op, place, value, ..
            } => {
                access(place, true, visit);
                loads(value, visit);
                if let Atomic::ExchangeIf(expected) = op {
                    loads(expected, visit);
                }
            }
            Self::Shuffle { value, by, .. } => {
                [value, by].into_iter().for_each(|one| loads(one, visit))
            }
            Self::Call { arguments, .. } => arguments.iter().for_each(|argument| match argument {
                Passed::Value(value) => loads(value, visit),
                Passed::Buffer(place) => access(place, place.memory().is_writable(), visit),
            }),
            Self::Declare(_)
            | Self::Block(..)
            | Self::Loop(_)
            | Self::Progress
            | Self::Verbatim(_)
            | Self::Break
            | Self::Leave(_)
            | Self::Return(None)
            | Self::Barrier { .. } => {}
        });
    }
}

fn access(place: &Place, writes: bool, visit: Visit<'_>) {
    visit(place, writes);
    for step in place.steps() {
        match step {
            Step::At(index) | Step::Run(index, _) | Step::Lane(index) => loads(index, visit),
            Step::Part(_) => {}
        }
    }
}

fn loads(value: &Expr, visit: Visit<'_>) {
    let operands: &[Expr] = match value.node() {
        Node::Load(place) => return access(place, false, visit),
        Node::Variable(_)
        | Node::Zero(_)
        | Node::Integer(_)
        | Node::Float(_)
        | Node::Position(..) => &[],
        Node::Not(a)
        | Node::Convert(a)
        | Node::Bits(a)
        | Node::Cast(a)
        | Node::Unary(_, a)
        | Node::Part(a, _) => std::slice::from_ref(a),
        Node::Operator(_, two) | Node::Binary(_, two) | Node::Compare(_, two) => two,
        Node::Select(three) | Node::MulAdd(three) => three,
        Node::Helper(_, all) | Node::Compose(_, all) => all,
    };
    operands.iter().for_each(|operand| loads(operand, visit));
}
