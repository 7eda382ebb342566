//! Makes the snippets of the manual and of the READMEs doc tests.

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;
    #[doc = include_str!("../../../docs/architecture.md")]
    struct Architecture;
    #[doc = include_str!("../../../docs/arrays.md")]
    struct Arrays;
    #[doc = include_str!("../../../docs/blas.md")]
    struct Blas;
    #[doc = include_str!("../../../docs/blas-lt.md")]
    struct BlasLt;
    #[doc = include_str!("../../../docs/compiling.md")]
    struct Compiling;
    #[doc = include_str!("../../../docs/coverage.md")]
    struct Coverage;
    #[doc = include_str!("../../../docs/debugging.md")]
    struct Debugging;
    #[doc = include_str!("../../../docs/dnn.md")]
    struct Dnn;
    #[doc = include_str!("../../../docs/fft.md")]
    struct Fft;
    #[doc = include_str!("../../../docs/getting-started.md")]
    struct GettingStarted;
    #[doc = include_str!("../../../docs/graphics.md")]
    struct Graphics;
    #[doc = include_str!("../../../docs/installation.md")]
    struct Installation;
    #[doc = include_str!("../../../docs/interop.md")]
    struct Interop;
    #[doc = include_str!("../../../docs/jpeg.md")]
    struct Jpeg;
    #[doc = include_str!("../../../docs/kernel-builder.md")]
    struct KernelBuilder;
    #[doc = include_str!("../../../docs/kernels.md")]
    struct Kernels;
    #[doc = include_str!("../../../docs/linalg.md")]
    struct Linalg;
    #[doc = include_str!("../../../docs/loops.md")]
    struct Loops;
    #[doc = include_str!("../../../docs/memory.md")]
    struct Memory;
    #[doc = include_str!("../../../docs/nccl.md")]
    struct Nccl;
    #[doc = include_str!("../../../docs/npp.md")]
    struct Npp;
    #[doc = include_str!("../../../docs/nvml.md")]
    struct Nvml;
    #[doc = include_str!("../../../docs/opencl.md")]
    struct Opencl;
    #[doc = include_str!("../../../docs/performance.md")]
    struct Performance;
    #[doc = include_str!("../../../docs/porting.md")]
    struct Porting;
    #[doc = include_str!("../../../docs/rand.md")]
    struct Rand;
    #[doc = include_str!("../../../docs/rust-kernels.md")]
    struct RustKernels;
    #[doc = include_str!("../../../docs/safety.md")]
    struct Safety;
    #[doc = include_str!("../../../docs/sharded.md")]
    struct Sharded;
    #[doc = include_str!("../../../docs/solver.md")]
    struct Solver;
    #[doc = include_str!("../../../docs/sparse.md")]
    struct Sparse;
    #[doc = include_str!("../../../docs/streams.md")]
    struct Streams;
    #[doc = include_str!("../../../docs/transforms.md")]
    struct Transforms;
}

#[cfg(doctest)]
mod readmes {
    #[doc = include_str!("../../cuda-array/README.md")]
    struct Array;
    #[doc = include_str!("../../cuda-basic-types/README.md")]
    struct BasicTypes;
    #[doc = include_str!("../../cuda-blas/README.md")]
    struct Blas;
    #[doc = include_str!("../../cuda-blas-lt/README.md")]
    struct BlasLt;
    #[doc = include_str!("../../cuda-dnn/README.md")]
    struct Dnn;
    #[doc = include_str!("../../cuda-fft/README.md")]
    struct Fft;
    #[doc = include_str!("../../cuda-interop/README.md")]
    struct Interop;
    #[doc = include_str!("../../cuda-jitlink/README.md")]
    struct Jitlink;
    #[doc = include_str!("../../cuda-jpeg/README.md")]
    struct Jpeg;
    #[doc = include_str!("../../cuda-kernel/README.md")]
    struct Kernel;
    #[doc = include_str!("../../cuda-nccl/README.md")]
    struct Nccl;
    #[doc = include_str!("../../cuda-npp/README.md")]
    struct Npp;
    #[doc = include_str!("../../cuda-nvml/README.md")]
    struct Nvml;
    #[doc = include_str!("../../cuda-nvrtc/README.md")]
    struct Nvrtc;
    #[doc = include_str!("../../cuda-rand/README.md")]
    struct Rand;
    #[doc = include_str!("../../cuda-sharded/README.md")]
    struct Sharded;
    #[doc = include_str!("../../cuda-solver/README.md")]
    struct Solver;
    #[doc = include_str!("../../cuda-sparse/README.md")]
    struct Sparse;
    #[doc = include_str!("../../cuda-sys/README.md")]
    struct Sys;
}
