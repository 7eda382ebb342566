//! One row for each library. [`Facts`] explains the fields, and a row omits those of
//! [`Facts::USUAL`]. A status that a row does not list is of the kind `Library`.

use crate::Version;
use crate::facts::{
    Companion, Facts, FileName, Origin, Release, ReleaseQuery, VersionQuery, Wheel,
};

rows! {
    /// The driver API, which is installed with the display driver and not with the toolkit.
    Driver {
        /// The driver API (`cuda.h` and `cudaProfiler.h`).
        ///
        /// Functions go by their symbols: `cuMemAlloc_v2`, not `cuMemAlloc`. Where CUDA 13 selects a
        /// symbol that CUDA 12.0 lacks, as with `cuCtxCreate_v4` or `cuMemAdvise_v2`, the older one
        /// is here too. The null stream is the legacy default stream.
        #[cfg(feature = "driver")]
        mod driver {
            pub use crate::driver_constants::*;
        }
        status CUresult {}
        facts {
            title: "CUDA driver",
            origin: Origin::Driver,
            file: FileName::usual("cuda").on_windows(Some("nvcuda.dll")),
            numbers: [1, 1],
            marks: &["cuInit", "cuDriverGetVersion"],
            version: VersionQuery::Packed("cuDriverGetVersion", 1000, 10),
        }
    }

    /// The run-time compiler.
    Nvrtc {
        /// NVRTC, the run-time compiler (`nvrtc.h`).
        #[cfg(feature = "nvrtc")]
        mod nvrtc {}
        status nvrtcResult {
            Compilation: Self::NVRTC_ERROR_COMPILATION,
            OutOfMemory: Self::NVRTC_ERROR_OUT_OF_MEMORY,
            InvalidArgument: Self::NVRTC_ERROR_INVALID_INPUT
                | Self::NVRTC_ERROR_INVALID_OPTION
                | Self::NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID,
        }
        facts {
            title: "NVRTC",
            file: FileName::usual("nvrtc").on_windows(Some("nvrtc64_{n}0_0.dll")),
            companions: &[Companion::File(FileName {
                stem: "nvrtc-builtins",
                linux: "lib{stem}.so.{n}.*",
                windows: Some("{stem}64_{n}*"),
            })],
            wheel: Wheel { package: "nvidia-cuda-nvrtc", folder: "cuda_nvrtc", extra: "nvrtc" },
            marks: &["nvrtcCreateProgram", "nvrtcVersion"],
            version: VersionQuery::Pair("nvrtcVersion"),
        }
    }

    /// The run-time linker.
    NvJitLink {
        /// nvJitLink, the run-time linker (`nvJitLink.h`).
        ///
        /// Functions go by their plain names, and call the versioned symbols of CUDA 13.0 or 12.0.
        #[cfg(feature = "nvjitlink")]
        mod nvjitlink {}
        status nvJitLinkResult {
            // An unresolved symbol is reported as an internal error.
            Compilation: Self::NVJITLINK_ERROR_PTX_COMPILE
                | Self::NVJITLINK_ERROR_NVVM_COMPILE
                | Self::NVJITLINK_ERROR_FINALIZE
                | Self::NVJITLINK_ERROR_INTERNAL,
            Unsupported: Self::NVJITLINK_ERROR_OUTDATED_LIBRARY
                | Self::NVJITLINK_ERROR_UNSUPPORTED_ARCH,
            Library: Self::NVJITLINK_ERROR_THREADPOOL,
            InvalidArgument: Self(1..),
        }
        facts {
            title: "nvJitLink",
            file: FileName::usual("nvJitLink").on_windows(Some("nvJitLink_{n}0_0.dll")),
            wheel: Wheel::new("nvidia-nvjitlink", "nvjitlink"),
            marks: &["__nvJitLinkCreate_12_0", "nvJitLinkVersion"],
            version: VersionQuery::Pair("nvJitLinkVersion"),
        }
    }

    /// Fourier transforms.
    Cufft {
        /// cuFFT (`cufft.h` and `cufftXt.h`).
        #[cfg(feature = "cufft")]
        mod cufft {}
        status cufftResult {
            OutOfMemory: Self::CUFFT_ALLOC_FAILED,
            // 10 is CUDA 12's `CUFFT_INCOMPLETE_PARAMETER_LIST`.
            InvalidArgument: Self::CUFFT_INVALID_TYPE
                | Self::CUFFT_INVALID_VALUE
                | Self::CUFFT_INVALID_SIZE
                | Self::CUFFT_UNALIGNED_DATA
                | Self(10)
                | Self::CUFFT_INVALID_DEVICE
                | Self::CUFFT_NO_WORKSPACE,
            Unsupported: Self::CUFFT_NOT_IMPLEMENTED | Self::CUFFT_NOT_SUPPORTED,
            NotInstalled: Self::CUFFT_MISSING_DEPENDENCY,
            Compilation: Self::CUFFT_NVRTC_FAILURE | Self::CUFFT_NVJITLINK_FAILURE,
        }
        facts {
            title: "cuFFT",
            file: FileName::usual("cufft"),
            numbers: [11, 12],
            // From CUDA 13.2 on it compiles kernels with NVRTC. Its file's name is that of 13.0.
            companions: &[
                Companion::Library(Component::NvJitLink, Release::Cuda12),
                Companion::Library(Component::Nvrtc, Release::Cuda13),
            ],
            wheel: Wheel::new("nvidia-cufft", "cufft"),
            marks: &["cufftCreate", "cufftGetProperty"],
            version: VersionQuery::Property("cufftGetProperty"),
            release: ReleaseQuery::Major(-1),
        }
    }

    /// Dense linear algebra.
    Cublas {
        /// cuBLAS (`cublas_api.h`). Functions go by their symbols: `cublasSgemm_v2`, not
        /// `cublasSgemm`.
        #[cfg(feature = "cublas")]
        mod cublas {}
        status cublasStatus_t {
            OutOfMemory: Self::CUBLAS_STATUS_ALLOC_FAILED,
            InvalidArgument: Self::CUBLAS_STATUS_INVALID_VALUE,
            Unsupported: Self::CUBLAS_STATUS_ARCH_MISMATCH | Self::CUBLAS_STATUS_NOT_SUPPORTED,
        }
        facts {
            title: "cuBLAS",
            file: FileName::usual("cublas"),
            companions: &[Companion::File(FileName::usual("cublasLt"))],
            wheel: Wheel::new("nvidia-cublas", "cublas"),
            marks: &["cublasCreate_v2", "cublasGetProperty"],
            version: VersionQuery::Property("cublasGetProperty"),
        }
    }

    /// Random numbers.
    Curand {
        /// cuRAND's host API (`curand.h`).
        #[cfg(feature = "curand")]
        mod curand {}
        status curandStatus_t {
            OutOfMemory: Self::CURAND_STATUS_ALLOCATION_FAILED,
            InvalidArgument: Self::CURAND_STATUS_TYPE_ERROR
                | Self::CURAND_STATUS_OUT_OF_RANGE
                | Self::CURAND_STATUS_LENGTH_NOT_MULTIPLE,
            Unsupported: Self::CURAND_STATUS_ARCH_MISMATCH,
        }
        facts {
            title: "cuRAND",
            file: FileName::usual("curand"),
            numbers: [10, 10],
            wheel: Wheel::new("nvidia-curand", "curand"),
            marks: &["curandCreateGenerator", "curandGetProperty"],
            version: VersionQuery::Property("curandGetProperty"),
            release: ReleaseQuery::Cuda13From(Version::new(10, 4)),
        }
    }

    /// Sparse linear algebra.
    Cusparse {
        /// cuSPARSE (`cusparse.h`).
        #[cfg(feature = "cusparse")]
        mod cusparse {}
        status cusparseStatus_t {
            OutOfMemory: Self::CUSPARSE_STATUS_ALLOC_FAILED
                | Self::CUSPARSE_STATUS_INSUFFICIENT_RESOURCES,
            InvalidArgument: Self::CUSPARSE_STATUS_INVALID_VALUE,
            Unsupported: Self::CUSPARSE_STATUS_ARCH_MISMATCH
                | Self::CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED
                | Self::CUSPARSE_STATUS_NOT_SUPPORTED,
        }
        facts {
            title: "cuSPARSE",
            file: FileName::usual("cusparse"),
            numbers: [12, 12],
            companions: &[Companion::Library(Component::NvJitLink, Release::Cuda12)],
            wheel: Wheel::new("nvidia-cusparse", "cusparse"),
            marks: &["cusparseCreate", "cusparseGetProperty"],
            version: VersionQuery::Property("cusparseGetProperty"),
            release: ReleaseQuery::Cuda13From(Version::new(12, 6)),
        }
    }

    /// Matrix products with epilogues and narrow types.
    CublasLt {
        /// cuBLASLt (`cublasLt.h`). Its status is that of cuBLAS.
        #[cfg(feature = "cublaslt")]
        mod cublaslt {}
        facts {
            title: "cuBLASLt",
            file: FileName::usual("cublasLt"),
            wheel: Wheel::new("nvidia-cublas", "cublas"),
            marks: &["cublasLtCreate", "cublasLtGetProperty"],
            version: VersionQuery::Property("cublasLtGetProperty"),
        }
    }

    /// JPEG decoding and encoding.
    Nvjpeg {
        /// nvJPEG (`nvjpeg.h`).
        #[cfg(feature = "nvjpeg")]
        mod nvjpeg {}
        status nvjpegStatus_t {
            OutOfMemory: Self::NVJPEG_STATUS_ALLOCATOR_FAILURE,
            InvalidArgument: Self::NVJPEG_STATUS_INVALID_PARAMETER
                | Self::NVJPEG_STATUS_BAD_JPEG
                | Self::NVJPEG_STATUS_INCOMPLETE_BITSTREAM,
            Unsupported: Self::NVJPEG_STATUS_JPEG_NOT_SUPPORTED
                | Self::NVJPEG_STATUS_ARCH_MISMATCH
                | Self::NVJPEG_STATUS_IMPLEMENTATION_NOT_SUPPORTED,
        }
        facts {
            title: "nvJPEG",
            file: FileName::usual("nvjpeg"),
            wheel: Wheel::new("nvidia-nvjpeg", "nvjpeg"),
            marks: &["nvjpegCreateEx", "nvjpegGetProperty"],
            version: VersionQuery::Property("nvjpegGetProperty"),
        }
    }

    /// Dense factorisations and eigenproblems.
    Cusolver {
        /// cuSOLVER's dense part (`cusolverDn.h`).
        #[cfg(feature = "cusolver")]
        mod cusolver {}
        status cusolverStatus_t {
            OutOfMemory: Self::CUSOLVER_STATUS_ALLOC_FAILED,
            InvalidArgument: Self::CUSOLVER_STATUS_INVALID_VALUE,
            Unsupported: Self::CUSOLVER_STATUS_ARCH_MISMATCH | Self::CUSOLVER_STATUS_NOT_SUPPORTED,
        }
        facts {
            title: "cuSOLVER",
            file: FileName::usual("cusolver"),
            numbers: [11, 12],
            companions: &[
                Companion::RequiredLibrary(Component::Cublas),
                Companion::RequiredLibrary(Component::Cusparse),
            ],
            wheel: Wheel::new("nvidia-cusolver", "cusolver"),
            marks: &["cusolverDnCreate", "cusolverGetProperty"],
            version: VersionQuery::Property("cusolverGetProperty"),
            release: ReleaseQuery::Major(-1),
        }
    }

    /// Image and signal processing.
    Npp {
        /// NPP (`npp.h`). A warning, which is a positive status, counts as success.
        ///
        /// The feature `npp` has the types. The functions of each of NPP's ten further files are
        /// behind a feature with that file's name, such as `nppif`.
        #[cfg(feature = "npp")]
        mod npp {}
        status NppStatus {
            OutOfMemory: Self::NPP_MEMORY_ALLOCATION_ERR | Self::NPP_NO_MEMORY_ERROR,
            Unsupported: Self::NPP_NOT_SUPPORTED_MODE_ERROR
                | Self::NPP_NOT_SUFFICIENT_COMPUTE_CAPABILITY
                | Self::NPP_NOT_IMPLEMENTED_ERROR,
            InvalidArgument: Self::NPP_ALIGNMENT_ERROR | Self(-213..=-5),
        }
        facts {
            title: "NPP",
            file: FileName::usual("nppc"),
            parts: &[
                "nppial", "nppicc", "nppidei", "nppif", "nppig", "nppim", "nppist", "nppisu",
                "nppitc", "npps",
            ],
            wheel: Wheel::new("nvidia-npp", "npp"),
            marks: &["nppGetLibVersion"],
            version: VersionQuery::Record("nppGetLibVersion"),
            success: crate::facts::Success::NotNegative,
        }
    }

    /// Neural networks.
    Cudnn {
        /// cuDNN 9 (`cudnn.h`).
        #[cfg(feature = "cudnn")]
        mod cudnn {}
        status cudnnStatus_t {
            OutOfMemory: Self::CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED
                | Self::CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
            NotInstalled: Self::CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH
                | Self::CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED
                | Self::CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING
                | Self::CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE,
            Compilation: Self::CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED,
            // The thousands are a status's category.
            InvalidArgument: Self(2000..=2999),
            Unsupported: Self(3000..=3999),
        }
        facts {
            title: "cuDNN",
            origin: Origin::AddOn,
            file: FileName::usual("cudnn"),
            numbers: [9, 9],
            // Its own file only forwards to these, and aborts the process if one is missing.
            companions: &[
                Companion::RequiredFile(FileName::usual("cudnn_graph")),
                Companion::RequiredFile(FileName::usual("cudnn_ops")),
                Companion::RequiredFile(FileName::usual("cudnn_cnn")),
                Companion::RequiredFile(FileName::usual("cudnn_adv")),
                Companion::RequiredFile(FileName::usual("cudnn_heuristic")),
                Companion::RequiredFile(FileName::usual("cudnn_engines_runtime_compiled")),
                Companion::RequiredFile(FileName::usual("cudnn_engines_precompiled")),
                Companion::Library(Component::Cublas, Release::Cuda12),
                Companion::Library(Component::Nvrtc, Release::Cuda12),
            ],
            wheel: Wheel::new("nvidia-cudnn", "cudnn"),
            marks: &["cudnnBackendExecute", "cudnnGetProperty"],
            version: VersionQuery::Property("cudnnGetProperty"),
            release: ReleaseQuery::Runtime("cudnnGetCudartVersion"),
        }
    }

    /// Communication between GPUs.
    Nccl {
        /// NCCL 2 (`nccl.h`), which exists for Linux only.
        #[cfg(feature = "nccl")]
        mod nccl {}
        status ncclResult_t {
            InvalidArgument: Self::ncclInvalidArgument | Self::ncclInvalidUsage,
        }
        facts {
            title: "NCCL",
            origin: Origin::AddOn,
            file: FileName::usual("nccl").on_windows(None),
            numbers: [2, 2],
            wheel: Wheel::new("nvidia-nccl", "nccl"),
            marks: &["ncclCommInitRank", "ncclGetVersion"],
            version: VersionQuery::Packed("ncclGetVersion", 10_000, 100),
            // It holds its own copy of the runtime, and does not say which.
            release: ReleaseQuery::None,
        }
    }

    /// The management library, which is installed with the display driver.
    Nvml {
        /// NVML (`nvml.h`). Functions go by their symbols: `nvmlInit_v2`, not `nvmlInit`.
        #[cfg(feature = "nvml")]
        mod nvml {}
        status nvmlReturn_t {
            NotInstalled: Self::NVML_ERROR_DRIVER_NOT_LOADED
                | Self::NVML_ERROR_LIBRARY_NOT_FOUND
                | Self::NVML_ERROR_LIB_RM_VERSION_MISMATCH,
            NoDevice: Self::NVML_ERROR_GPU_IS_LOST | Self::NVML_ERROR_GPU_NOT_FOUND,
            InvalidArgument: Self::NVML_ERROR_INVALID_ARGUMENT,
            OutOfMemory: Self::NVML_ERROR_MEMORY,
            Unsupported: Self::NVML_ERROR_NOT_SUPPORTED
                | Self::NVML_ERROR_NO_PERMISSION
                | Self::NVML_ERROR_FUNCTION_NOT_FOUND
                | Self::NVML_ERROR_ARGUMENT_VERSION_MISMATCH,
        }
        facts {
            title: "NVML",
            origin: Origin::Driver,
            file: FileName::usual("nvidia-ml").on_windows(Some("nvml.dll")),
            numbers: [1, 1],
            // It holds only the header.
            wheel: Wheel { package: "nvidia-nvml-dev", folder: "nvml_dev", extra: "nvml" },
            marks: &["nvmlInit_v2"],
        }
    }
}
