//! A plan as text.

use std::fmt;

use super::prepare::{Purpose, plan};
use super::step::{Source, Step, Work};
use crate::backend::Backend;
use crate::error::Result;
use crate::graph::Expr;
use crate::routines::fft::Fused;

/// What evaluating would do: the steps in order, with each kernel's source. `Display` prints it.
///
/// The text is for people, and changes between releases.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// Each step's summary and, for a kernel, its source.
    steps: Vec<(String, Option<String>)>,
}

impl Explanation {
    /// `roots` are on one device.
    pub(crate) fn of(roots: &[&Expr]) -> Result<Self> {
        let roots: Vec<_> = roots.iter().copied().filter(|root| root.len > 0).collect();
        let plan = plan(&roots, Purpose::Explain)?;
        let mut explanation = Self::default();
        // The number of the step that makes each node's buffer, or 0 for an existing array.
        let mut makers = vec![0; plan.nodes];
        for step in &plan.steps {
            let mut earlier = step.inputs.iter().map(|source| match source {
                Source::Stored(_) => 0,
                &Source::Computed(node) => makers[node],
            });
            let maker = if step.is_alias {
                earlier.next().unwrap_or(0)
            } else {
                let earlier = earlier.filter(|&maker| maker > 0).collect();
                explanation.push(roots[0].device.backend(), step, earlier)?;
                explanation.steps.len()
            };
            for id in step.outputs.iter().filter_map(|output| output.id) {
                makers[id] = maker;
            }
        }
        Ok(explanation)
    }

    fn push(&mut self, backend: &dyn Backend, step: &Step, earlier: Vec<usize>) -> Result<()> {
        let (mut summary, source) = match &step.work {
            Work::Kernel(kernel) => {
                let source = backend
                    .source(kernel)?
                    .unwrap_or_else(|| kernel.to_string());
                let summary = match kernel.split_domain() {
                    (kept, []) => format!("kernel over {kept:?}"),
                    (kept, reduced) => format!("kernel over {kept:?}, reducing {reduced:?}"),
                };
                (summary, Some(source))
            }
            Work::Routine(call) => (call.to_string(), Fused::source(call, backend)?),
        };
        if !earlier.is_empty() {
            summary += &format!(", reads steps {earlier:?}");
        }
        let outputs = step
            .outputs
            .iter()
            .map(|output| format!("{} {}", output.len, output.element));
        summary += &format!(", writes {}", outputs.collect::<Vec<_>>().join(" and "));
        self.steps.push((summary, source));
        Ok(())
    }

    /// The number of steps: fused kernels, transforms, matrix products, sorts and the like.
    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// The source of each fused kernel: CUDA C, OpenCL C, or a listing of what the CPU runs.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.steps
            .iter()
            .filter_map(|(_, source)| source.as_deref())
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.steps.is_empty() {
            return writeln!(f, "// nothing to compute");
        }
        for (number, (summary, source)) in (1..).zip(&self.steps) {
            writeln!(f, "// step {number}: {summary}")?;
            if let Some(source) = source {
                writeln!(f, "{}\n", source.trim_end())?;
            }
        }
        Ok(())
    }
}
