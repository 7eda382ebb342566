//! Advice for a failed compilation: a missing header, host code, or code that must be linked.

use std::path::PathBuf;

/// Name prefixes, the `cuda-toolkit` wheel's extra that holds them, and the conda package.
const PACKAGES: [(&[&str], &str, &str); 4] = [
    (&["cuda/", "cub/", "thrust/", "nv/"], "cccl", "cuda-cccl"),
    (&["crt/"], "crt", "cuda-crt"),
    (&["curand"], "curand", "libcurand-dev"),
    (
        &[
            "cuda_",
            "cuda.h",
            "cuComplex",
            "cooperative_groups",
            "mma.h",
            "vector_",
            "math_constants",
        ],
        "cudart",
        "cuda-cudart-dev",
    ),
];

/// Host C++ headers that libcu++ has a device version of.
const IN_LIBCUXX: [&str; 17] = [
    "algorithm",
    "array",
    "atomic",
    "bit",
    "chrono",
    "complex",
    "concepts",
    "functional",
    "iterator",
    "limits",
    "numbers",
    "numeric",
    "optional",
    "span",
    "tuple",
    "type_traits",
    "utility",
];

/// Headers that only host code can use.
const HOST_ONLY: &str = "cuda_profiler_api.h errno.h exception fcntl.h filesystem fstream future \
    helper_cuda.h helper_functions.h iomanip iostream istream list map memory mpi.h mutex omp.h \
    ostream pthread.h queue random set sstream stdexcept string sys/stat.h sys/time.h thread \
    unistd.h unordered_map unordered_set vector windows.h";

const HOW_TO_SPLIT: &str = "NVRTC compiles only device code. Keep the kernels and what they call in \
    this file, and allocate, copy and launch from Rust. To share the file with nvcc, put the host code \
    and the headers that it includes between `#ifndef __CUDACC_RTC__` and `#endif`";

/// What to do about the errors in `log`, if their cause is a known one.
pub(crate) fn help(log: &str, searched: &[PathBuf]) -> Option<String> {
    host_code(log)
        .or_else(|| missing_header(log, searched))
        .or_else(|| unlinked(log))
}

fn host_code(log: &str) -> Option<String> {
    let line = log
        .lines()
        .find(|line| line.contains("allowed in JIT mode"))?;
    let (place, _) = line.split_once(": error")?;
    Some(format!(
        "there is host code at {place}. {HOW_TO_SPLIT}. Mark a function or variable that kernels use `__device__`"
    ))
}

fn unlinked(log: &str) -> Option<String> {
    let advice = if log.contains("device-side kernel launch") || log.contains("function '__cudaCDP")
    {
        "a kernel that launches kernels must be relocatable: set Options::relocatable (-rdc=true)"
    } else if log.contains("Unresolved extern function '") {
        "define that function here, or set Options::relocatable (-rdc=true) and link the code that \
         defines it. The functions of cuda.h are for the host only"
    } else {
        return None;
    };
    Some(advice.to_owned())
}

fn missing_header(log: &str, searched: &[PathBuf]) -> Option<String> {
    let (header, _) = log.split_once("open source file \"")?.1.split_once('"')?;
    let package = PACKAGES
        .iter()
        .find(|(prefixes, ..)| prefixes.iter().any(|p| header.starts_with(p)));
    let advice = if HOST_ONLY.split_whitespace().any(|name| name == header) {
        format!("{header} is a header for host code. {HOW_TO_SPLIT}")
    } else if let Some((_, extra, conda)) = package {
        format!(
            "If {header} is one of the CUDA toolkit's headers, install it beside NVRTC, in the same \
             version: `pip install 'cuda-toolkit[{extra}]'`, the conda package {conda}, or the full toolkit"
        )
    } else if IN_LIBCUXX.contains(&header) {
        format!(
            "NVRTC has no host C++ library: include <cuda/std/{header}> and use cuda::std. If only host code needs it: {HOW_TO_SPLIT}"
        )
    } else {
        format!(
            "Add the folder that holds {header} as an include folder (-I), or supply it as an \
             in-memory header. Host-only headers cannot be used"
        )
    };
    let mut places = vec!["beside the including file (for a quoted name)".to_owned()];
    places.extend(searched.iter().map(|dir| format!("in {}", dir.display())));
    Some(format!("{advice}.\nIt was sought {}.", places.join(", ")))
}
