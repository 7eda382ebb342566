//! Kernels on every back end. The reference is the kernel's own function, as rustc compiled it.
//!
//! All tiers share this target, since rustc checks each kernel three times.
#![deny(unsafe_code)]

/// Registers each function of an `ArrayDevice` as a test on OpenCL and as one on CUDA.
macro_rules! on_devices {
    ($($case:ident),* $(,)?) => {
        mod opencl {
            $(fn $case() -> test_support::Outcome {
                super::$case(&cuda_array::ArrayDevice::opencl(0)?)
            })*
            test_support::register!(needs: [Opencl]; $($case),*);
        }
        mod cuda {
            $(fn $case() -> test_support::Outcome {
                super::$case(&cuda_array::ArrayDevice::cuda(0)?)
            })*
            test_support::register!(needs: [Gpu, Nvrtc]; $($case),*);
        }
    };
}

/// Registers a test that NVRTC compiles these kernels.
macro_rules! nvrtc_compiles {
    ($($source:expr),* $(,)?) => {
        fn nvrtc_compiles_the_kernels() -> test_support::Outcome {
            $(crate::support::compile(&$source(cuda_kernel::Dialect::Cuda)?)?;)*
            Ok(())
        }
        test_support::register!(needs: [Nvrtc]; nvrtc_compiles_the_kernels);
    };
}

mod aliases;
mod allocations;
mod blocks;
mod generated;
mod language;
mod launches;
mod loops;
mod maps;
mod operators;
mod panics;
mod refusals;
mod samples;
mod scratch;
mod streams;
mod support;
mod textures;
mod unchecked;

fn main() {
    test_support::main()
}
