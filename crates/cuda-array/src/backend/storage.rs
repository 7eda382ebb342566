//! Dense buffers, on a device and on the host.

use std::any::Any;
use std::sync::Arc;

use bytemuck::Pod;
use cuda_kernel_ir::ScalarType;

use crate::error::Result;

/// A shared handle to a buffer of some back end's own type.
///
/// A buffer is written only while it is unshared.
#[derive(Clone, Debug)]
pub(crate) struct Storage(Arc<dyn Any + Send + Sync>);

/// Holds a buffer whose memory is other code's. It never counts as unshared, so it is only read.
struct Lent(Storage);

impl Storage {
    pub(crate) fn new<B: Any + Send + Sync>(buffer: B) -> Self {
        Self(Arc::new(buffer))
    }

    /// A handle to a buffer that is never written or taken out.
    pub(crate) fn lent<B: Any + Send + Sync>(buffer: B) -> Self {
        Self::new(Lent(Self::new(buffer)))
    }

    /// The buffer. Arrays of different devices never meet, so a back end gets only its own type.
    pub(crate) fn get<B: Any>(&self) -> &B {
        let lent = || self.0.downcast_ref::<Lent>()?.0.0.downcast_ref();
        (self.0.downcast_ref().or_else(lent)).expect("a buffer of this back end")
    }

    /// The buffer, if this is the only handle to it.
    pub(crate) fn get_mut<B: Any>(&mut self) -> Option<&mut B> {
        Arc::get_mut(&mut self.0)?.downcast_mut()
    }

    /// Whether the buffer has this type.
    pub(crate) fn is_a<B: Any>(&self) -> bool {
        self.0.is::<B>()
    }

    /// Whether both are handles to one buffer.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn is_unshared(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some_and(|buffer| !buffer.is::<Lent>())
    }

    /// Takes the buffer out, if this is the only handle to it.
    pub(crate) fn try_unwrap<B: Any + Send + Sync>(self) -> Result<B, Self> {
        let typed = self.0.downcast::<B>().map_err(Self)?;
        Arc::try_unwrap(typed).map_err(|shared| Self(shared))
    }
}

/// A host vector, typed by the alignment of its elements so that it becomes a `Vec<T>` without a
/// copy. A complex number is two words.
#[derive(Debug)]
pub(crate) enum HostVec {
    Align1(Vec<u8>),
    Align2(Vec<u16>),
    Align4(Vec<u32>),
    Align8(Vec<u64>),
}

impl HostVec {
    /// Room for `len` elements, in pages that are not touched yet.
    pub(crate) fn zeroed(element: ScalarType, len: usize) -> Result<Self> {
        fn words<W: Pod>(bytes: usize) -> Result<Vec<W>> {
            crate::host::zeroed(bytes / size_of::<W>())
        }
        let bytes = len * element.size();
        Ok(match Self::word_size(element) {
            1 => Self::Align1(words(bytes)?),
            2 => Self::Align2(words(bytes)?),
            4 => Self::Align4(words(bytes)?),
            _ => Self::Align8(words(bytes)?),
        })
    }

    /// The size of the words that hold `element`, which picks the variant.
    pub(crate) fn word_size(element: ScalarType) -> usize {
        element.size() >> u32::from(element.is_complex())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Align1(words) => words,
            Self::Align2(words) => bytemuck::cast_slice(words),
            Self::Align4(words) => bytemuck::cast_slice(words),
            Self::Align8(words) => bytemuck::cast_slice(words),
        }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Align1(words) => words,
            Self::Align2(words) => bytemuck::cast_slice_mut(words),
            Self::Align4(words) => bytemuck::cast_slice_mut(words),
            Self::Align8(words) => bytemuck::cast_slice_mut(words),
        }
    }

    /// Reverses the bytes of each word.
    #[cfg(feature = "files")]
    pub(crate) fn swap_bytes(&mut self) {
        match self {
            Self::Align1(_) => {}
            Self::Align2(words) => words.iter_mut().for_each(|word| *word = word.swap_bytes()),
            Self::Align4(words) => words.iter_mut().for_each(|word| *word = word.swap_bytes()),
            Self::Align8(words) => words.iter_mut().for_each(|word| *word = word.swap_bytes()),
        }
    }

    /// The elements. It copies only if the vector's alignment or capacity does not suit `T`.
    pub(crate) fn into_vec<T: Pod>(self) -> Vec<T> {
        fn cast<W: Pod, T: Pod>(words: Vec<W>) -> Vec<T> {
            bytemuck::allocation::try_cast_vec(words)
                .unwrap_or_else(|(_, words)| bytemuck::allocation::pod_collect_to_vec(&words))
        }
        match self {
            Self::Align1(words) => cast(words),
            Self::Align2(words) => cast(words),
            Self::Align4(words) => cast(words),
            Self::Align8(words) => cast(words),
        }
    }
}
