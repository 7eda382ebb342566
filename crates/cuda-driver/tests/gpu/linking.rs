//! Libraries, and the driver's linker.

use std::{fs, process::Command};

use cuda_driver::{Context, ContextOptions, ErrorKind, Library, ModuleLinker};
use cuda_nvrtc::{Arch, Compiled, Options, Output, Program};
use test_support::{Outcome, skip};

use crate::features::word_of;
use crate::fixture::{arch_of, assert_fails};

const COUNTER: &str = r#"__device__ unsigned count = 40;
    extern "C" __global__ void next(unsigned* out) { *out = ++count; }
    __global__ void reset() { count = 0; }"#;
const CALLER: &str = r#"extern __device__ unsigned triple(unsigned);
    extern "C" __global__ void caller(unsigned* out) { *out = triple(14); }"#;
const CALLEE: &str = "__device__ unsigned triple(unsigned x) { return 3 * x; }";

fn compile(context: &Context, source: &str, output: Output) -> Compiled {
    let options = Options::new()
        .arch(Arch::sm(arch_of(context).unwrap()))
        .output(output);
    Program::new(source)
        .compile(&options.relocatable(source != COUNTER))
        .unwrap()
}

fn ptx(context: &Context, source: &str) -> String {
    compile(context, source, Output::Ptx)
        .ptx()
        .unwrap()
        .to_owned()
}

fn a_library_has_one_module_in_each_context() -> Outcome {
    let primary = Context::new(0)?;
    let library = Library::from_ptx(&ptx(&primary, COUNTER))?;
    assert_eq!(library.kernel_names()?, ["_Z5resetv", "next"]);
    let own = Context::create(primary.device(), ContextOptions::new())?;
    for (context, expected) in [(&primary, 41), (&own, 41), (&primary, 42), (&own, 42)] {
        assert_eq!(word_of(&library.module(context)?, "next")?, expected);
    }
    let module = library.module(&own)?;
    drop((library, own));
    assert_eq!(word_of(&module, "next")?, 43);
    Ok(())
}

fn a_library_loads_from_a_file() -> Outcome {
    let (context, folder) = (Context::new(0)?, tempfile::tempdir()?);
    let path = folder.path().join("counter é.cubin");
    fs::write(&path, compile(&context, COUNTER, Output::Cubin).bytes())?;
    // SAFETY: NVRTC wrote it.
    let module = unsafe { Library::from_file(&path) }?.module(&context)?;
    assert_eq!(word_of(&module, "next")?, 41);
    module.kernel::<()>("reset")?;
    Ok(())
}

fn bad_ptx_in_a_library_is_refused_with_the_log() -> Outcome {
    let context = Context::new(0)?;
    let library = Library::from_ptx(&ptx(&context, COUNTER).replace("ret;", "rot;"));
    assert_fails(
        library.and_then(|library| library.module(&context)),
        ErrorKind::Compilation,
        &["rot"],
    );
    Ok(())
}

fn the_linker_joins_ptx_and_a_cubin() -> Outcome {
    let context = Context::new(0)?;
    let mut linker = ModuleLinker::new();
    linker.add_ptx("caller", &ptx(&context, CALLER))?;
    // SAFETY: NVRTC wrote it.
    unsafe { linker.add_binary("callee", compile(&context, CALLEE, Output::Cubin).bytes()) }?;
    let linked = linker
        .verbose(true)
        .max_registers(32)
        .line_info(true)
        .link(&context)?;
    assert!(linked.bytes().starts_with(b"\x7fELF"));
    assert_eq!(word_of(&linked.load(&context)?, "caller")?, 42);
    assert!(linked.log().contains("caller"), "{}", linked.log());

    let unoptimised = linker
        .line_info(false)
        .optimize(false)
        .debug(true)
        .link(&context)?;
    assert_ne!(unoptimised.bytes(), linked.bytes());
    assert_eq!(word_of(&unoptimised.load(&context)?, "caller")?, 42);
    Ok(())
}

fn a_failed_link_carries_the_log() -> Outcome {
    let context = Context::new(0)?;
    let mut linker = ModuleLinker::new();
    assert_fails(
        linker.link(&context),
        ErrorKind::InvalidArgument,
        &["nothing to link"],
    );
    linker.add_ptx("caller", &ptx(&context, CALLER))?;
    assert_fails(
        linker.link(&context),
        ErrorKind::Compilation,
        &["_Z6triplej"],
    );
    linker.add_ptx("callee.ptx", &ptx(&context, CALLEE).replace("ret;", "rot;"))?;
    assert_fails(
        linker.link(&context),
        ErrorKind::Compilation,
        &["callee.ptx", "rot"],
    );
    Ok(())
}

fn the_linker_reads_nvccs_fatbins_objects_and_libraries() -> Outcome {
    let (context, folder) = (Context::new(0)?, tempfile::tempdir()?);
    fs::write(folder.path().join("c.cu"), CALLEE)?;
    let arch = format!("-arch=sm_{}", arch_of(&context)?);
    for (mode, input, file) in [
        ("-fatbin", "c.cu", "c.fatbin"),
        ("-c", "c.cu", "c.o"),
        ("-lib", "c.o", "c.a"),
    ] {
        let mut nvcc = Command::new("nvcc");
        let Ok(made) = nvcc
            .current_dir(&folder)
            .args([&arch, "-rdc=true", mode, input, "-o", file])
            .output()
        else {
            return skip("nvcc is not on PATH");
        };
        assert!(made.status.success(), "{made:?}");
        let mut linker = ModuleLinker::new();
        linker.add_ptx("caller", &ptx(&context, CALLER))?;
        // SAFETY: nvcc wrote it.
        unsafe { linker.add_file(folder.path().join(file)) }?;
        assert_eq!(
            word_of(&linker.link(&context)?.load(&context)?, "caller")?,
            42,
            "{file}"
        );
    }
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc];
    a_library_has_one_module_in_each_context,
    a_library_loads_from_a_file,
    the_linker_joins_ptx_and_a_cubin,
    bad_ptx_in_a_library_is_refused_with_the_log,
    a_failed_link_carries_the_log,
    the_linker_reads_nvccs_fatbins_objects_and_libraries,
);
