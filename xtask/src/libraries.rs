//! How to bind each library: one [`Recipe`] for each row of cuda-sys, which knows its wheel and files.

use std::ops::Deref;

use cuda_sys::Component;
use cuda_sys::facts::Facts;

use crate::Result;

/// What the translator must know of one module of cuda-sys.
pub(crate) struct Recipe {
    /// The name of the module, its feature and its generated file.
    pub(crate) name: &'static str,
    /// The safe crate over it.
    pub(crate) wrapper: &'static str,
    /// Further safe crates that call it.
    pub(crate) other_wrappers: &'static [&'static str],
    /// The C type that its functions report success with.
    pub(crate) status: &'static str,
    /// The text given to clang. It finds `bindings/stubs` before the system's headers.
    pub(crate) source: &'static str,
    /// A pattern for the headers whose every item is bound.
    pub(crate) headers: &'static str,
    pub(crate) clang_args: &'static [&'static str],
    /// Whether `#define`d numbers are passed as `int` rather than `unsigned`.
    pub(crate) signed_constants: bool,
    /// Whether to have clang evaluate the macros that use casts or `sizeof`, which is slow.
    pub(crate) computed_constants: bool,
    /// A macro under which the headers declare more, and a pattern for each such function to bind.
    pub(crate) hidden: Option<(&'static str, &'static [&'static str])>,
    /// Patterns for items to leave out.
    pub(crate) omitted: &'static [&'static str],
    /// Items that are declared with `long` on every system, and so may hold a `c_long`.
    pub(crate) true_longs: &'static [&'static str],
    /// Functions that go by several symbols with one signature, in the order to try them.
    pub(crate) symbols: &'static [(&'static str, [&'static str; 2])],
    /// Functions that some release has in another form, and that the safe crate calls only after
    /// checking the version. `*` stands for any text.
    pub(crate) guarded: &'static [&'static str],
    /// conda-forge's package of its headers and stub, if the wheel is large or has no library.
    pub(crate) conda: Option<&'static str>,
    /// Whether its headers come only with a large wheel. `bindgen --check` then leaves it out unless
    /// it is named.
    pub(crate) is_large: bool,
    /// The first minor release of each major one that has this package. Earlier ones take its stub.
    pub(crate) first_stub: u32,
    /// Its version from each release of CUDA on, where the toolkit names none that can be installed.
    pub(crate) versions: &'static [([u32; 3], &'static str)],
}

pub(crate) const PLAIN: Recipe = Recipe {
    name: "",
    wrapper: "",
    other_wrappers: &[],
    status: "",
    source: "",
    headers: "",
    clang_args: &[],
    signed_constants: true,
    computed_constants: false,
    hidden: None,
    omitted: &[],
    true_longs: &[],
    symbols: &[],
    guarded: &[],
    conda: None,
    is_large: false,
    first_stub: 0,
    versions: &[],
};

/// A recipe takes effect when cuda-sys has a row of its name.
const RECIPES: &[Recipe] = &[
    Recipe {
        name: "driver",
        wrapper: "cuda-driver",
        other_wrappers: &["cuda-interop"],
        status: "CUresult",
        // cudaProfiler.h is a wheel of its own, for these two functions.
        source: "#include <cuda.h>\n\
                 #include <cudaEGL.h>\n\
                 #include <cudaGL.h>\n\
                 #include <direct3d.h>\n\
                 CUresult cuProfilerStart(void);\n\
                 CUresult cuProfilerStop(void);",
        headers: r"cuda(EGL|GL)?\.h|direct3d\.h",
        omitted: &["MAX_PLANES"],
        signed_constants: false,
        hidden: Some(("__CUDA_API_VERSION_INTERNAL", DRIVER_12)),
        conda: Some("cuda-driver-dev_linux-64"),
        ..PLAIN
    },
    Recipe {
        name: "nvrtc",
        wrapper: "cuda-nvrtc",
        status: "nvrtcResult",
        source: "#include <nvrtc.h>",
        headers: r"nvrtc\.h",
        ..PLAIN
    },
    Recipe {
        name: "nvjitlink",
        wrapper: "cuda-jitlink",
        status: "nvJitLinkResult",
        source: "#include <nvJitLink.h>",
        headers: r"nvJitLink\.h",
        ..PLAIN
    },
    Recipe {
        name: "cufft",
        wrapper: "cuda-fft",
        status: "cufftResult",
        source: "#include <cufftXt.h>",
        headers: r"cufft(Xt)?\.h",
        // In CUDA 12 the plain symbol is an older function, of five arguments.
        symbols: &[(
            "cufftXtSetJITCallback",
            ["__cufftXtSetJITCallback_12_7", "cufftXtSetJITCallback"],
        )],
        ..PLAIN
    },
    Recipe {
        name: "cublas",
        wrapper: "cuda-blas",
        status: "cublasStatus_t",
        // The half-precision routines are declared for C++ only. They take `__half` by pointer,
        // so its bits stand in for the class.
        source: "#define __CUDA_FP16_H__\n\
                 #define __CUDA_BF16_H__\n\
                 #define CUBLASAPI\n\
                 struct __half { unsigned short bits; };\n\
                 struct __nv_bfloat16 { unsigned short bits; };\n\
                 #include <cublas_api.h>",
        headers: r"cublas_api\.h",
        clang_args: &["-xc++"],
        ..PLAIN
    },
    Recipe {
        name: "curand",
        wrapper: "cuda-rand",
        status: "curandStatus_t",
        source: "#include <curand.h>",
        headers: r"curand\.h",
        ..PLAIN
    },
    Recipe {
        name: "cublaslt",
        wrapper: "cuda-blas-lt",
        status: "cublasStatus_t",
        // It uses neither 16-bit type, and CUDA 12.0's headers of them need a further wheel.
        source: "#define __CUDA_FP16_H__\n\
                 #define __CUDA_BF16_H__\n\
                 #include <cublasLt.h>",
        headers: r"cublasLt\.h",
        ..PLAIN
    },
    Recipe {
        name: "cusolver",
        wrapper: "cuda-solver",
        status: "cusolverStatus_t",
        // As for cuBLASLt.
        source: "#define __CUDA_FP16_H__\n\
                 #define __CUDA_BF16_H__\n\
                 #include <cusolverDn.h>",
        headers: r"cusolver(Dn|_common)\.h",
        conda: Some("libcusolver-dev"),
        ..PLAIN
    },
    Recipe {
        name: "cusparse",
        wrapper: "cuda-sparse",
        status: "cusparseStatus_t",
        source: "#include <cusparse.h>",
        headers: r"cusparse\.h",
        conda: Some("libcusparse-dev"),
        ..PLAIN
    },
    Recipe {
        name: "npp",
        wrapper: "cuda-npp",
        status: "NppStatus",
        source: "#include <npp.h>",
        headers: r"npp\w*\.h",
        // Before NPP 12.2.5, lengths and sizes are `int`: the lower half of the zeroed `usize` that
        // cuda-npp passes.
        guarded: &[
            "npps*",
            "nppi*GetBufferHostSize_*",
            "nppiSegmentWatershedGetBufferSize_*",
        ],
        conda: Some("libnpp-dev"),
        // The wheel that CUDA 13.5.1 names could not be installed; this is the one before it.
        versions: &[([13, 5, 1], "13.2.0.93")],
        ..PLAIN
    },
    Recipe {
        name: "nvjpeg",
        wrapper: "cuda-jpeg",
        status: "nvjpegStatus_t",
        source: "#include <nvjpeg.h>",
        headers: r"nvjpeg\.h",
        // The wheel that CUDA 13.5.1 names could not be installed; this is the one before it.
        versions: &[([13, 5, 1], "13.3.2.43")],
        ..PLAIN
    },
    Recipe {
        name: "cudnn",
        wrapper: "cuda-dnn",
        status: "cudnnStatus_t",
        source: "#include <cudnn.h>",
        headers: r"cudnn\w*\.h",
        conda: Some("libcudnn-dev"),
        versions: &[
            ([12, 0, 0], "9.0.0.312"),
            ([12, 9, 1], "9.17.0.29"),
            ([13, 0, 0], "9.12.0.46"),
            ([13, 0, 2], "9.17.0.29"),
            ([13, 5, 1], "9.29.0.40"),
        ],
        ..PLAIN
    },
    Recipe {
        name: "nccl",
        wrapper: "cuda-nccl",
        status: "ncclResult_t",
        // As for cuBLASLt, but it names a type only where it sees that of CUDA.
        source: "#define __CUDA_FP16_H__\n\
                 #define __CUDA_BF16_H__\n\
                 #define __CUDA_FP8_H__\n\
                 #define __CUDA_BF16_TYPES_EXIST__\n\
                 #include <nccl.h>",
        headers: r"nccl\.h",
        // Each function has a twin for profilers to call.
        omitted: &["pnccl.*"],
        is_large: true,
        versions: &[
            ([12, 0, 0], "2.16.5"),
            ([12, 9, 1], "2.28.9"),
            ([13, 0, 0], "2.27.7"),
            ([13, 0, 2], "2.28.9"),
            ([13, 5, 1], "2.32.7"),
        ],
        ..PLAIN
    },
    Recipe {
        name: "nvml",
        wrapper: "cuda-nvml",
        status: "nvmlReturn_t",
        // Macros turn `nvmlInit` into `nvmlInit_v2`. Without them each symbol has its own name.
        source: "#define NVML_NO_UNVERSIONED_FUNC_DEFS\n#include <nvml.h>",
        headers: r"nvml\.h",
        signed_constants: false,
        // The `version` field of a struct takes a constant such as `nvmlMemory_v2`.
        computed_constants: true,
        true_longs: &[
            "nvmlDeviceGetCpuAffinity",
            "nvmlDeviceGetCpuAffinityWithinScope",
            "nvmlDeviceGetLastBBXFlushTime",
            "nvmlDeviceGetMemoryAffinity",
            "nvmlValue_st",
        ],
        conda: Some("cuda-nvml-dev"),
        first_stub: 1,
        ..PLAIN
    },
];

/// What CUDA 12 drivers offer in place of the symbols that CUDA 13's header selects.
const DRIVER_12: &[&str] = &[
    "cuCtxCreate_v2",
    "cuCtxCreate_v3",
    "cuDeviceGetUuid",
    "cuEventElapsedTime",
    "cuGraphAddDependencies",
    "cuGraphAddNode",
    "cuGraphGetEdges",
    "cuGraphNodeGetDependencies",
    "cuGraphNodeGetDependentNodes",
    "cuGraphRemoveDependencies",
    "cuMemAdvise",
    "cuMemPrefetchAsync",
    "cuMemcpy3DBatchAsync",
    "cuMemcpyBatchAsync",
    "cuStreamGetCaptureInfo_v2",
    "cuStreamUpdateCaptureDependencies",
];

/// Types that several libraries use. They are generated once, so that they are the same Rust type.
pub(crate) const SHARED_TYPES: &[&str] = &[
    "CUstream_st",
    "cuComplex",
    "cuDoubleComplex",
    "cuFloatComplex",
    "cublasComputeType_t",
    "cublasDiagType_t",
    "cublasFillMode_t",
    "cublasOperation_t",
    "cublasSideMode_t",
    "cublasStatus_t",
    "cudaDataType",
    "cudaEmulationStrategy",
    "cudaStream_t",
    "double2",
    "float2",
    "libraryPropertyType",
];

/// A library's recipe, and its row of cuda-sys.
#[derive(Clone, Copy)]
pub(crate) struct Library {
    recipe: &'static Recipe,
    pub(crate) facts: &'static Facts,
}

impl Deref for Library {
    type Target = Recipe;

    fn deref(&self) -> &Recipe {
        self.recipe
    }
}

pub(crate) fn of(component: Component) -> Result<Library> {
    let facts = component.facts();
    let recipe = (RECIPES.iter().find(|recipe| recipe.name == facts.name))
        .ok_or_else(|| format!("xtask/src/libraries.rs has no recipe for {}", facts.name))?;
    Ok(Library { recipe, facts })
}

/// The libraries with these names, or all if there are no names.
pub(crate) fn named(names: &[String]) -> Result<Vec<Library>> {
    let all = Component::ALL.iter().copied();
    if names.is_empty() {
        return all.map(of).collect();
    }
    let find = |name: &String| {
        let component = all.clone().find(|it| it.facts().name == name);
        of(component.ok_or_else(|| {
            let known: Vec<_> = all.clone().map(|it| it.facts().name).collect();
            format!("cuda-sys has no row for {name}, only {}", known.join(" "))
        })?)
    };
    names.iter().map(find).collect()
}
