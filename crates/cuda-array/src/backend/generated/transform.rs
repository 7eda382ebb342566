//! Generated transforms in the cache of kernels.

use std::hash::Hash;

use cuda_kernel_ir::fft::Transform;
use cuda_kernel_ir::{Profile, Scheduled};

use super::cache::Schedulable;
use crate::error::{Error, Result};
use crate::key::Key;

impl Schedulable for Transform {
    /// No other key starts with this byte.
    fn describe(&self, profile: &Profile, key: &mut Key) {
        let Self {
            len,
            complex,
            kinds,
            pieces,
            limits,
        } = self;
        (u8::MAX - 8, len, complex, kinds, limits).hash(key);
        for piece in pieces {
            (piece.given, piece.interleaved).hash(key);
            key.describe(&piece.kernel, profile);
        }
    }

    fn schedule(&self, profile: &Profile) -> Result<Scheduled> {
        Transform::schedule(self, profile).map_err(|error| Error::new(error.kind(), error))
    }
}
