//! Source that was written for nvcc, run on a GPU.

use cuda_driver::{
    Context, DeviceAttribute, Kernel, LaunchConfig, Module, Out, Result, Tensor, TensorLayout,
    TensorMap,
};
use cuda_nvrtc::{Compile, ErrorKind, Options, Output};
use test_support::{Outcome, skip};

/// Runs one thread of a kernel that writes one number.
pub(crate) fn result_of(kernel: &Kernel<(Out<i32>,)>) -> Result<i32> {
    let stream = kernel.module().context().new_stream()?;
    let mut out = stream.zeros(1)?;
    // SAFETY: the kernel writes one element.
    unsafe { kernel.launch(&stream, LaunchConfig::new(1, 1), (&mut out,)) }?;
    Ok(stream.download(&out)?[0])
}

/// Options for each kind of code that this driver can load.
pub(crate) fn loadable() -> cuda_nvrtc::Result<Vec<Options>> {
    let reads_ptx = cuda_nvrtc::version()? <= cuda_driver::driver_version()?;
    let outputs = [Output::Cubin]
        .into_iter()
        .chain(reads_ptx.then_some(Output::Ptx));
    Ok(outputs
        .map(|output| Options::new().output(output))
        .collect())
}

fn the_manuals_tensor_map_kernel_loads_its_tile() -> Outcome {
    let context = Context::new(0)?;
    if !context
        .device()
        .supports(DeviceAttribute::TENSOR_MAP_ACCESS_SUPPORTED)?
    {
        return skip("the GPU has no tensor memory accelerator");
    }
    let kernel: Kernel<(Tensor<f32>, Out<f32>)> =
        context.compile_kernel(include_str!("../first_tile.cu"), "first_tile")?;
    let stream = context.new_stream()?;
    let matrix = stream.upload(&Vec::from_iter((0..640 * 480).map(|i| i as f32)))?;
    let map = TensorMap::reading(&matrix, &TensorLayout::tiled(&[640, 480], &[32, 16]))?;
    let mut out = stream.zeros(512)?;
    // SAFETY: the kernel loads one tile, and each thread writes its own element.
    unsafe { kernel.launch(&stream, LaunchConfig::new(1, 512), (&map, &mut out)) }?;
    let expected = Vec::from_iter((0..512).map(|i| (i / 32 * 640 + i % 32) as f32));
    assert_eq!(stream.download(&out)?, expected);
    Ok(())
}

fn relocatable_code_runs_and_may_launch_kernels() -> Outcome {
    let context = Context::new(0)?;
    for source in [
        "__device__ int g = 42; __global__ void k(int* out) { if (*out) printf(\"%d\", g); assert(out); *out = g; }",
        "__global__ void child(int* out) { atomicAdd(out, 1); }
         __global__ void k(int* out) { child<<<6, 7>>>(out); }",
    ] {
        for options in loadable()? {
            let kernel = context.compile_kernel_with(source, "k", &options.relocatable(true))?;
            assert_eq!(result_of(&kernel)?, 42, "{source}");
        }
    }
    Ok(())
}

fn a_function_that_is_not_defined_is_named() -> Outcome {
    let source = "namespace ns { __device__ int absent(int); }
        __global__ void k(int* out) { *out = ns::absent(1); }";
    for options in loadable()? {
        let error = Context::new(0)?
            .compile_kernel_with::<(Out<i32>,)>(source, "k", &options.relocatable(true))
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Compilation, "{error}");
        assert!(error.to_string().contains("uses ns::absent"), "{error}");
    }
    Ok(())
}

fn globals_are_found_by_their_names_in_the_source() -> Outcome {
    let source = "namespace ns {
            __device__ int w[2];
            __constant__ int c;
            static __device__ int hidden;
            namespace { __managed__ int unnamed; }
            template <class T> __device__ T of;
            namespace inner { __device__ int w; }
        }
        __device__ int c;
        __global__ void k(int* out) {
            *out = ns::w[1] + ns::c + ns::hidden++ + ns::unnamed++ + ns::of<int> + ns::inner::w + c;
        }";
    let names = [
        "ns::w",
        "::ns::c",
        "ns::hidden",
        "unnamed",
        "ns::of<int>",
        "inner::w",
        "c",
    ];
    let context = Context::new(0)?;
    let stream = context.new_stream()?;
    for options in loadable()?
        .into_iter()
        .chain([Options::new().relocatable(true)])
    {
        let compiled = context.compile_module_with(source, &["k"], &options)?;
        let module = compiled.module();
        for (bit, name) in names.into_iter().enumerate() {
            let mut global = module.global::<i32>(name)?;
            stream.upload_into(&vec![1 << bit; global.len()], &mut global)?;
        }
        assert_eq!(result_of(&compiled.kernel("k")?)?, 127);
        for (name, words) in [("w", "could be ns::w"), ("ns::v", "ns::inner::w")] {
            let error = module.global::<i32>(name).unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        }
        // SAFETY: `compiled` keeps it loaded.
        let borrowed = unsafe { Module::borrow_raw(&context, module.as_raw()) }?;
        assert_eq!(stream.download(&borrowed.global::<i32>("ns::w")?)?, [1, 1]);
    }
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc];
    the_manuals_tensor_map_kernel_loads_its_tile,
    relocatable_code_runs_and_may_launch_kernels,
    a_function_that_is_not_defined_is_named,
    globals_are_found_by_their_names_in_the_source,
);
