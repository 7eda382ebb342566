//! Turns an expression graph into steps, and runs them.
//!
//! # Glossary
//!
//! | word | meaning |
//! |---|---|
//! | root | a node whose elements the caller asked for |
//! | pending | a node that has no buffer yet |
//! | step | one call to a back end: a fused kernel, or a [routine](crate::routines) such as a transform |
//! | fuse | to compute a node inside the kernel that uses it, so that it never gets a buffer |
//! | store | to make a node an output of a step; its users then load it |
//! | keep | to leave a stored node its buffer after the evaluation |
//! | barrier | a node that cannot be fused: a reduction, or an output of a routine |
//! | light | an operation that only moves or converts elements: a view or a cast |
//! | cheap | a node that costs no more to compute than to load: a constant, a buffer, a barrier, or a light operation on one of those |
//! | draft | a kernel under construction. It grows from its outputs toward its inputs |
//! | extent | the points that a kernel covers, and which of its axes are reduced |
//! | place | which element of a node each of those points reads. A view leads from one place to another |
//! | home | the place at which each point reads the element with its own coordinates |
//! | visit | one node, read at one place by one draft. It starts as a load, and may be fused later |
//! | live | a value that is computed before some point of the list and used after it |
//! | cut | the point of the list at which a full draft stops. The values live there are stored |
//! | closed | a draft that has been cut. It takes only light operations and constants |
//! | bundle | drafts that become one kernel: reductions, with what feeds them or reads their results |
//! | frame | the points of a bundle, and which of their axes are reduced |
//! | row | the points that are reduced to one result |
//! | checkpoint | a node that is stored because a loop keeps computing it again |
//! | part | a new node for some of another's elements, when the rest are not needed |
//!
//! # Passes
//!
//! [`prepare`] calls them in this order. None recurses, and a draft's size is bounded, so each
//! takes time in proportion to the number of nodes, apart from one sort.
//!
//! 1. [`nodes`] lists the pending nodes, operands first, and [`order`] keeps few of them live.
//! 2. [`checkpoint`] marks the state of a loop that is never evaluated.
//! 3. [`schedule`] goes through the list backward, and fuses or stores each node. When a [`draft`]
//!    exceeds its [`budget`], [`cut`] chooses where it stops and the [`agenda`] goes back there.
//! 4. If little of some stored node is read, [`narrow`] rebuilds the graph from parts, and that
//!    graph is listed and scheduled instead.
//! 5. [`bundle`] joins drafts that share a [`frame`].
//! 6. [`emit`] writes each draft or bundle out as a kernel, and [`transforms`] merges some into the
//!    Fourier transforms beside them. [`execute`] runs the steps, or [`explain`] prints them.
//!
//! A small element-wise expression skips all of this: see [`direct`]. A list that has come before skips from the
//! second pass to its steps: see [`reuse`]. The step of a traced loop is planned once, as a [`script`].
//!
//! # An example
//!
//! With `x` a square matrix in memory, `e = x.exp()` and `r = (&e + e.transpose()).sum(1)`, the
//! list is `x`, `e`, `transpose`, `+`, `sum`. From its end:
//!
//! | node | decision |
//! |---|---|
//! | `sum` | A barrier. It starts draft 0, which visits `+` at home. |
//! | `+` | Fused. Draft 0 now visits `e` and `transpose` at home. |
//! | `transpose` | Fused. Draft 0 visits `e` again, at the place with the coordinates exchanged. |
//! | `e` | Fusing both visits would compute each element twice, so it is stored. Draft 0 cannot write it, because other points read it. It starts draft 1, which visits `x`. |
//! | `x` | It has a buffer, so its visit stays a load. |
//!
//! The drafts run in the opposite order: 1 writes `e`, then 0 loads it twice and writes `r`. Both
//! nodes keep their buffers.

mod agenda;
mod budget;
mod bundle;
mod checkpoint;
mod cut;
mod direct;
mod draft;
mod emit;
mod execute;
mod explain;
mod frame;
mod index;
mod layout;
mod narrow;
mod nodes;
mod order;
mod prepare;
mod reuse;
mod routine;
mod schedule;
mod script;
mod simplify;
mod spread;
mod step;
mod transforms;

pub(crate) use self::direct::in_place;
pub(crate) use self::execute::{evaluate, evaluate_into, into_storage};
pub use self::explain::Explanation;
pub(crate) use self::script::{Pool, Room, Script, Size};
#[cfg(feature = "cuda")]
pub(crate) use self::step::Inputs;
pub(crate) use self::step::Work;
