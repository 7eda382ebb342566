//! What one thread does: typed statements, which [`render`](crate::render) prints in any dialect.
//!
//! | word | meaning |
//! |---|---|
//! | [`Unit`] | functions that are compiled together |
//! | entry | a [`Function`] that the host launches |
//! | group | threads that share memory and barriers: CUDA's block, OpenCL's work-group |
//! | warp | [`WARP`] neighbouring threads of a group, counted with x fastest |
//! | variable | a name for a value, which never changes |
//! | [`Memory`] | a name for something that can be stored to, in one [`Space`] |
//! | [`Place`] | some memory, or a piece of it |
//! | part | one real number of a vector or of a complex number |
//! | run | a few neighbouring elements that move in one access; each is a *lane* |
//!
//! An [`Expr`] has no effects, and is evaluated in each statement that holds it. Only
//! [`Statement::Verbatim`] holds text. Constructors panic on operands of the wrong type, since that is a bug in the caller.
//! Nothing here checks scopes, bounds or races: whoever builds a unit answers for those.
//!
//! ```
//! use cuda_kernel_ir::thread::{Build, Expr, Function, Memory, Position, Space, Unit};
//! use cuda_kernel_ir::{Dialect, ScalarType, render};
//!
//! let values = Memory::buffer("values", ScalarType::F32, Space::Global, true);
//! let mut twice = Function::entry("twice", [64, 1, 1], vec![values.clone().into()]);
//! let n = twice.define("n", Expr::position(Position::Thread, 0));
//! let own = values.place().at(n);
//! twice.store(&own, own.load() * 2);
//!
//! let unit = Unit { index: ScalarType::U32, functions: vec![twice] };
//! assert!(render::source(&unit, Dialect::Cuda).contains("values[n] = values[n] * 2.0f;"));
//! ```

mod build;
mod expression;
mod function;
mod key;
mod name;
mod operator;
mod statement;
#[cfg(test)]
mod tests;
mod types;
mod walk;

pub use self::build::Build;
pub use self::expression::{Expr, Node, Operand, Place, Position, Step};
pub use self::function::{Function, Parameter, Role, Unit};
pub use self::name::{Name, Word};
pub use self::operator::{Helper, Operator};
pub use self::statement::{Atomic, Passed, Rounds, Shuffle, Statement, Unroll, WARP};
pub use self::types::{Memory, Shape, Space, Type};
