//! Cuts a signal into centred frames, and adds overlapping frames up again.

use cuda_kernel_ir::{ReduceOp, Scalar};

use super::Expr;
use super::view::{Rows, row};
use crate::error::Result;
use crate::shape::{Dims, checked_len};
use crate::slice::Run;

impl Expr {
    /// `[.., samples]` to `[.., frames, len]`. Frame `f` has sample `f * hop` at `len / 2`, and there
    /// is one for each such place up to the end. Beyond the signal it is zero.
    pub(crate) fn centred_frames(&self, len: usize, hop: usize) -> Result<Self> {
        let last = self.rank() - 1;
        let samples = self.shape[last];
        let shape: Dims = [&self.shape[..last], &[samples / hop + 1, len]]
            .concat()
            .into();
        checked_len(&shape)?;
        let mut rows: Rows = (0..last).map(|axis| row(last + 2, axis, 1, 0)).collect();
        rows.push(row(last + 2, last + 1, 1, -(len as i64 / 2)));
        rows[last].steps[last] = hop.min(samples) as i64;
        Ok(self.view(&shape, rows, Some(Scalar::zero(self.element))))
    }

    /// The transpose of [`Expr::centred_frames`]: each sample is the sum of its places in the frames.
    pub(crate) fn overlap_add(&self, hop: usize, samples: usize) -> Result<Self> {
        let (batch, &[count, len]) = self.shape.split_last_chunk().expect("frames");
        let (lines, hop) = (batch.iter().product(), hop.min(len / 2 + samples).max(1));
        // Block `b` of the signal, which is `hop` long, is part `p` of frame `b - p`.
        let blocks = (len / 2 + samples).div_ceil(hop);
        let shape = [lines, blocks, len.div_ceil(hop), hop];
        checked_len(&shape)?;
        let mut rows: Rows = [0, 1, 3]
            .map(|axis| row(4, axis, 1, 0))
            .into_iter()
            .collect();
        (rows[1].steps[2], rows[2].steps[2]) = (-1, hop as i64);
        let frames = self.relabel(&[lines, count, len]);
        let parts = frames.view(&shape, rows, Some(Scalar::zero(self.element)));
        let sums = parts.reduce(ReduceOp::Sum, &parts.over("overlap_add", (&2, false))?)?;
        let signal = sums.relabel(&[lines, blocks * hop]);
        let signal = signal.slice_axis(1, Run::range(len / 2, samples));
        Ok(signal.relabel(&[batch, &[samples]].concat()))
    }
}
