//! Loops whose step is traced once.
//!
//! | word | meaning |
//! |---|---|
//! | part | one array of the state. The step's number and a `Random`'s counter are parts too |
//! | [placeholder](crate::graph::Traced) | a node that stands for a part while the step is traced |
//! | [`trace`] | the graph from the placeholders to the next state |
//! | [script](crate::planner::Script) | that graph's plan, which takes any buffers |
//! | [replay](crate::backend::Replay) | a device's own way to repeat a script, such as a CUDA graph |

mod engine;
mod state;
mod trace;

use std::fmt;

use self::engine::Engine;
pub use self::state::LoopState;
#[cfg(feature = "linalg")]
pub(crate) use self::state::evaluated;
use self::state::parts_of;
use self::trace::{NESTED, Trace, whole};
use crate::error::{Error, Result, require};
use crate::graph::Expr;
use crate::{Array, ErrorKind, Explanation};

/// A state, and a step that is traced once and then repeated without going through your code.
///
/// It gives the results of the plain loop `for number in 0.. { state = step(state, number)? }` on every device.
/// On CUDA the steps are a graph over fixed buffers, so small ones run several times as fast. Steps
/// that are purely element-wise are fused with each other.
///
/// ```
/// # use cuda_array::{Array, ArrayDevice, Loop};
/// # let device = ArrayDevice::cpu();
/// let a = Array::from_slice(&device, [3], &[2.0, 9.0, 1e6])?;
/// let mut newton = Loop::new(a.clone(), |x, _| Ok((&a / &x + x) * 0.5))?
///     .until(|x, _| (x * x / &a - 1.0).abs().less(1e-15)?.all(..))?;
/// assert_eq!(newton.run_to_end(100)?.to_vec()?[1..], [3.0, 1000.0]);
/// assert_eq!(newton.steps(), 15);
/// # Ok::<(), cuda_array::Error>(())
/// ```
///
/// Between runs it keeps its buffers on CUDA, which are about two copies of the state and a step's
/// temporaries. Dropping it there waits for the steps that are queued.
#[doc(alias = "fori_loop", alias = "while_loop", alias = "scan")]
pub struct Loop<S> {
    state: S,
    progress: Progress,
}

/// All of a loop but its state's type.
struct Progress {
    engine: Engine,
    steps: usize,
    /// Whether the condition holds for the state, if that is known.
    is_over: Option<bool>,
}

impl<S: LoopState> Loop<S> {
    /// Traces `step`, which takes the state and the step's number and returns the next state.
    ///
    /// `step` is called once, now, on arrays that have shapes but no elements. The number is an array of
    /// rank 0 that counts from 0. What `step` captures is a constant; what changes belongs in the state,
    /// and so does a [`Random`](crate::Random). It may use every operation that does not read an array on the
    /// host, including [`assign`](Array::assign) and [`put`](Array::put). `eval` does nothing there.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice, Loop, Random};
    /// # let device = ArrayDevice::cpu();
    /// let walkers = Array::<f32>::zeros(&device, [5000])?;
    /// let spreads = Array::<f32>::zeros(&device, [16])?;
    /// let start = (walkers, spreads, Random::new(&device, 7));
    /// let mut walk = Loop::new(start, |(mut x, mut spreads, mut random), number| {
    ///     x += random.normal::<f32>([5000])?;
    ///     spreads.put(0, number, x.std(.., 0)?)?;
    ///     Ok((x, spreads, random))
    /// })?;
    /// let (_, spreads, _) = walk.run(16)?;
    /// assert!((spreads.to_vec()?[15] - 4.0).abs() < 0.2);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `step` fails, reads an array that depends on the state, or changes a shape; or if the state has
    /// no array, or arrays of several devices.
    pub fn new(state: S, step: impl Fn(S, &Array<i64>) -> Result<S>) -> Result<Self> {
        let parts = parts_of(&state);
        let now = placeholders(&parts)?;
        let number = Array::from_expr(now[now.len() - 1].clone());
        let next = parts_of(&step(with_arrays(&state, &now), &number)?);
        require_alike("Loop::new: the step returns", &next, &parts)?;
        let progress = Progress::new(Trace::new(now, with_elements(next))?, 0);
        Ok(Self { state, progress })
    }

    /// Ends the loop at the first state for which `condition` holds, which may be the present one.
    ///
    /// `condition` is traced as the step is, and gets the number of steps so far. It returns one truth
    /// value. With several conditions, any ends the loop.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice, Loop};
    /// let start = Array::scalar(&ArrayDevice::cpu(), 27);
    /// let mut collatz = Loop::new(start, |n, _| (&n % 2).equal(0)?.select(&n / 2, &n * 3 + 1))?
    ///     .until(|n, _| n.equal(1))?;
    /// while !collatz.is_over() {
    ///     println!("{}", collatz.run(50)?);
    /// }
    /// assert_eq!(collatz.steps(), 111);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn until(self, condition: impl Fn(&S, &Array<i64>) -> Result<Array<bool>>) -> Result<Self> {
        let Self { state, progress } = self;
        let mut trace = progress.engine.into_trace();
        let number = Array::from_expr(trace.now[trace.now.len() - 1].clone());
        let holds = condition(&with_arrays(&state, &trace.now), &number)?;
        trace.stop_at(&holds.expr)?;
        let progress = Progress::new(trace, progress.steps);
        Ok(Self { state, progress })
    }

    /// Takes this many more steps, or fewer if the [condition](Self::until) holds first, and returns the state.
    ///
    /// On a GPU it only queues the steps, unless there is a condition. Arrays from earlier runs keep their
    /// elements. If it fails, the state and the count of steps stay as they were.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice, Loop};
    /// let one = Array::scalar(&ArrayDevice::cpu(), 1u64);
    /// let mut fibonacci = Loop::new((one.clone(), one), |(a, b), _| Ok((b.clone(), a + b)))?;
    /// assert_eq!(fibonacci.run(9)?.0.item()?, 55);
    /// assert_eq!(fibonacci.run(40)?.0.item()?, 12_586_269_025);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn run(&mut self, steps: usize) -> Result<&S> {
        if let Some(arrays) = self.progress.run(parts_of(&self.state), steps)? {
            self.state = with_arrays(&self.state, &arrays);
        }
        Ok(&self.state)
    }

    /// Takes steps until the [condition](Self::until) holds, but no more than `limit`, and returns the state.
    ///
    /// # Errors
    /// [`ErrorKind::NoConvergence`] if it reaches the limit first. The loop then has the last
    /// [`state`](Self::state), and can go on.
    pub fn run_to_end(&mut self, limit: usize) -> Result<&S> {
        require!(
            self.progress.engine.trace().stop.is_some(),
            "Loop::run_to_end: the loop has no end; give it one with `until`, or call `run`"
        );
        self.run(limit)?;
        if self.is_over() {
            return Ok(&self.state);
        }
        let message = format!(
            "Loop::run_to_end: the condition does not hold after {} steps, at the limit of {limit} for this run",
            self.steps()
        );
        Err(Error::new(ErrorKind::NoConvergence, message))
    }

    /// The state after the steps so far.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// The state, without the loop and its buffers.
    pub fn into_state(self) -> S {
        self.state
    }

    /// How many steps have been taken, which is the number of the next.
    pub fn steps(&self) -> usize {
        self.progress.steps
    }

    /// Whether a run has found that the [condition](Self::until) holds for the state.
    pub fn is_over(&self) -> bool {
        self.progress.is_over == Some(true)
    }

    /// Goes on from another state of the same shapes, without tracing again. The steps keep their count.
    ///
    /// An array that the step passes on unchanged costs nothing at each step, so this is also the way to change a
    /// parameter.
    pub fn set_state(&mut self, state: S) -> Result<()> {
        let parts = parts_of(&state);
        require_alike("Loop: the new state has", &parts, &parts_of(&self.state))?;
        require!(parts.iter().all(|part| !part.is_traced()), "{NESTED}");
        (self.state, self.progress.is_over) = (state, None);
        Ok(())
    }

    /// [`set_state`](Self::set_state), with the steps counted from 0 again.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice, Loop};
    /// let number = |x: i64| Array::scalar(&ArrayDevice::cpu(), x);
    /// let mut sum = Loop::new(number(0), |total, step| Ok(total + step))?;
    /// assert_eq!(sum.run(101)?.item()?, 5050);
    /// sum.restart(number(1000))?;
    /// assert_eq!(sum.run(4)?.item()?, 1006);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn restart(&mut self, state: S) -> Result<()> {
        self.set_state(state)?;
        self.progress.steps = 0;
        Ok(())
    }

    /// The kernels and routines of one step, with its condition. It compiles and runs nothing.
    pub fn explain(&self) -> Result<Explanation> {
        let [_, next] = self.progress.engine.trace().carried();
        Explanation::of(&next.iter().collect::<Vec<_>>())
    }
}

impl Progress {
    fn new(trace: Trace, steps: usize) -> Self {
        Self {
            engine: Engine::new(trace),
            steps,
            is_over: None,
        }
    }

    /// The arrays with elements after up to `most` steps, unless it takes none.
    fn run(&mut self, parts: Vec<Expr>, most: usize) -> Result<Option<Vec<Expr>>> {
        let arrays = with_elements(parts);
        crate::planner::evaluate(&arrays.iter().collect::<Vec<_>>())?;
        let is_over = match self.is_over {
            Some(known) => known,
            None => self.engine.is_over(&arrays, self.steps)?,
        };
        self.is_over = Some(is_over);
        let most = most.min(isize::MAX as usize - self.steps);
        if is_over || most == 0 {
            return Ok(None);
        }
        let (arrays, taken) = match arrays.is_empty() && self.engine.trace().stop.is_none() {
            true => (arrays, most),
            false => self.engine.run(&arrays, self.steps, most)?,
        };
        let steps = self.steps + taken;
        self.is_over = Some(taken < most || self.engine.is_over(&arrays, steps)?);
        self.steps = steps;
        Ok(Some(arrays))
    }
}

impl<S: fmt::Debug> fmt::Debug for Loop<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loop")
            .field("state", &self.state)
            .field("steps", &self.progress.steps)
            .field("in_graph", &self.progress.engine.has_replayed())
            .finish_non_exhaustive()
    }
}

/// Empty arrays are not carried, since no step can change them.
fn with_elements(mut parts: Vec<Expr>) -> Vec<Expr> {
    parts.retain(|part| part.len > 0);
    parts
}

/// `state` with the first of `arrays` in place of those that have elements.
fn with_arrays<S: LoopState>(state: &S, arrays: &[Expr]) -> S {
    let (mut new, mut arrays) = (state.clone(), arrays.iter().cloned());
    let mut parts = (parts_of(state).into_iter()).filter_map(|old| match old.len {
        0 => Some(old),
        _ => arrays.next(),
    });
    new.replace(&mut parts);
    new
}

/// One for each of `parts` that has elements, and one for the step's number.
fn placeholders(parts: &[Expr]) -> Result<Vec<Expr>> {
    require!(!parts.is_empty(), "Loop::new: the state holds no array");
    for part in parts {
        parts[0].require_same_device("Loop::new", part)?;
        require!(!part.is_traced(), "{NESTED}");
    }
    let mut all = with_elements(parts.to_vec());
    all.push(whole(&parts[0].device, 0));
    Ok(all.iter().map(Expr::placeholder).collect())
}

/// Fails unless `new` has the shapes and the device of `old`. The message starts with `subject`.
fn require_alike(subject: &str, new: &[Expr], old: &[Expr]) -> Result<()> {
    require!(
        new.len() == old.len(),
        "{subject} {} arrays, but the loop carries {}",
        new.len(),
        old.len()
    );
    for (number, (new, old)) in new.iter().zip(old).enumerate() {
        old.require_same_device("Loop", new)?;
        require!(
            new.shape == old.shape && new.element == old.element,
            "{subject} shape {:?} for array {number}, counting from 0, but the loop carries shape {:?} there; \
             each array keeps its shape, so `broadcast` or `reshape` one of them",
            new.shape,
            old.shape
        );
    }
    Ok(())
}
