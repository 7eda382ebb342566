//! What a loop carries from step to step.

use crate::graph::Expr;
use crate::{Array, Random};

/// The state of a [`Loop`](super::Loop): an [`Array`], a [`Random`], or a tuple, a fixed-size array or a `Vec`
/// of states. A tuple has up to 12 members, of any types.
#[expect(private_bounds, reason = "it is sealed")]
pub trait LoopState: Clone + Parts {}

/// A value as the nodes that it holds.
pub(crate) trait Parts {
    /// Adds them, in order.
    fn list(&self, parts: &mut Vec<Expr>);

    /// Takes as many as it lists.
    fn replace(&mut self, parts: &mut dyn Iterator<Item = Expr>);
}

pub(super) fn parts_of(state: &dyn Parts) -> Vec<Expr> {
    let mut parts = Vec::new();
    state.list(&mut parts);
    parts
}

/// `state`, with all its arrays evaluated together.
#[cfg(feature = "linalg")]
pub(crate) fn evaluated<S: LoopState>(state: S) -> crate::Result<S> {
    crate::planner::evaluate(&Vec::from_iter(&parts_of(&state))).map(|()| state)
}

impl<T> LoopState for Array<T> {}

impl<T> Parts for Array<T> {
    fn list(&self, parts: &mut Vec<Expr>) {
        parts.push(self.expr.clone());
    }

    fn replace(&mut self, parts: &mut dyn Iterator<Item = Expr>) {
        self.expr = parts.next().expect("a node for each part");
    }
}

impl LoopState for Random {}

impl Parts for Random {
    fn list(&self, parts: &mut Vec<Expr>) {
        parts.push(self.counter());
    }

    fn replace(&mut self, parts: &mut dyn Iterator<Item = Expr>) {
        self.count_from(parts.next().expect("a node for each part"));
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty;)*) => {$(
        impl<S: LoopState, $($generics)*> LoopState for $list {}

        impl<S: Parts, $($generics)*> Parts for $list {
            fn list(&self, parts: &mut Vec<Expr>) {
                self.iter().for_each(|member| member.list(parts));
            }

            fn replace(&mut self, parts: &mut dyn Iterator<Item = Expr>) {
                self.iter_mut().for_each(|member| member.replace(parts));
            }
        }
    )*};
}
lists! {
    [] Vec<S>;
    [const N: usize] [S; N];
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: LoopState, $($rest: LoopState),*> LoopState for ($first, $($rest),*) {}

        #[expect(non_snake_case, reason = "each member is named for its type")]
        impl<$first: Parts, $($rest: Parts),*> Parts for ($first, $($rest),*) {
            fn list(&self, parts: &mut Vec<Expr>) {
                let ($first, $($rest),*) = self;
                $first.list(parts);
                $($rest.list(parts);)*
            }

            fn replace(&mut self, parts: &mut dyn Iterator<Item = Expr>) {
                let ($first, $($rest),*) = self;
                $first.replace(parts);
                $($rest.replace(parts);)*
            }
        }

        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L);
