//! Room after a source that NPP reads beyond.

use cuda_driver::{DeviceBuffer, Result, Stream};

use super::{Call, Rule};

/// The 3 x 3 filters of bytes that take no border load the word after their last window. That would
/// fault at the end of a page.
const MARGIN: usize = 8;

impl Call<'_> {
    /// Points the call at a copy of its source, if the function needs a margin that the source's
    /// memory lacks. The caller declares the copy.
    pub(super) fn copy_for_margin(
        &mut self,
        stream: &Stream,
        rule: Rule,
    ) -> Result<Option<DeviceBuffer<u8>>> {
        let reads_beyond = rule == Rule::Window && self.sample_bytes == 1 && self.window == [3, 3];
        let Some(source) = self.source.filter(|_| reads_beyond) else {
            return Ok(None);
        };
        let first = &mut self.inputs[0];
        let needed = first.layout.span() + MARGIN;
        if source.len() >= needed {
            return Ok(None);
        }
        let mut copy = stream.alloc(needed)?;
        stream.copy(source, copy.slice_mut(..source.len()))?;
        first.address = copy.as_raw() + (first.address - source.as_raw());
        Ok(Some(copy))
    }
}
