//! Generators that other code made.

use std::ptr;

use cuda_rand::{Algorithm::Philox, Error, ErrorKind};
use cuda_sys::curand::{self, curandRngType};
use test_support::{Outcome, register};

use crate::{draw, new_stream, settings};

fn an_adopted_generator_gives_the_sequence_of_its_settings() -> Outcome {
    let (stream, settings) = (new_stream()?, settings(Philox));
    let (context, mut raw) = (stream.context(), ptr::null_mut());
    // SAFETY: the null generator is refused.
    let refused = unsafe { settings.adopt_raw(context, raw) };
    assert!(refused.is_err_and(|error| error.kind() == ErrorKind::InvalidArgument));
    context.with_current(|| {
        // SAFETY: the pointer is to a local, and the generator is then live.
        let made = unsafe {
            curand::curandCreateGenerator(&mut raw, curandRngType::CURAND_RNG_PSEUDO_PHILOX4_32_10)
                .and_then(|()| curand::curandSetPseudoRandomGeneratorSeed(raw, 7))
        };
        made.map_err(|error| Error::from_library(error, |status| (ErrorKind::Library, status.0)))
    })?;
    // SAFETY: the generator is new, has these settings, and is not used again.
    let mut adopted = unsafe { settings.adopt_raw(context, raw) }?;
    let mut own = settings.build(context)?;
    assert_eq!(
        draw::<f32>(&stream, 100, |output| adopted.uniform(&stream, output))?,
        draw::<f32>(&stream, 100, |output| own.uniform(&stream, output))?
    );
    Ok(())
}

register!(needs: [Gpu, Curand]; an_adopted_generator_gives_the_sequence_of_its_settings);
