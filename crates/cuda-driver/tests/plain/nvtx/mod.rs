//! NVTX, with a profiler of our own and without one.

use std::fmt;

use cuda_driver::LaunchConfig;
use cuda_driver::nvtx::{self, Domain};
use test_support::{Outcome, in_child, register, rerun, shared_library};

use crate::fixture::{Fixture, Touch};

const VARIABLE: &str = "NVTX_INJECTION64_PATH";
static SOLVER: Domain = Domain::new("solver").color(0x76b900);

fn annotate() -> Outcome {
    let fixture = Fixture::new()?;
    let stream = &fixture.streams[0];
    let labelled = fixture
        .kernel
        .module()
        .kernel::<Touch>("touch")?
        .labelled("f32: add");
    let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
    nvtx::name_stream(stream, "uploads");
    nvtx::name_context(stream.context(), "this profiler has no function for it");
    let step = nvtx::range(format_args!("step {}", 7));
    fixture.touch(stream, &x, &mut y)?;
    // SAFETY: the test driver runs no kernels.
    unsafe { labelled.launch(stream, LaunchConfig::new(1, 1), (0.0, &x, &mut y, 4)) }?;
    nvtx::mark("a\0é");
    drop(step);
    let spans = [nvtx::span("request"), SOLVER.span("solve")];
    drop(SOLVER.range("smooth"));
    SOLVER.mark("restart");
    std::thread::spawn(move || drop(spans)).join().unwrap();
    Ok(())
}

fn a_profiler_sees_each_call() -> Outcome {
    if in_child() {
        nvtx::name_thread("main");
        return annotate();
    }
    let profiler = shared_library(include_str!("profiler.rs"), &[])?;
    let printed = rerun(&[(VARIABLE, profiler)])?;
    let mut seen: Vec<_> = printed
        .lines()
        .filter_map(|line| line.strip_prefix("nvtx "))
        .collect();
    if cfg!(any(target_os = "linux", windows)) {
        assert_eq!(seen.remove(0), "thread true main");
    }
    let expected = [
        "stream true uploads",
        "push step 7",
        "domain managed-cuda",
        "12 push f32: add 0:0",
        "12 pop",
        "mark a é",
        "pop",
        "start request",
        "domain solver",
        "6 start solve 1:ff76b900",
        "6 push smooth 1:ff76b900",
        "6 pop",
        "6 mark restart 1:ff76b900",
        "end 41",
        "6 end 42",
    ];
    assert_eq!(seen, expected);
    Ok(())
}

fn without_a_usable_profiler_no_name_is_even_formatted() -> Outcome {
    struct Costly;
    impl fmt::Display for Costly {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            panic!("it was formatted")
        }
    }
    if !in_child() {
        return (["", "absent.so"].iter())
            .try_for_each(|file| rerun(&[(VARIABLE, file)]).map(drop));
    }
    assert!(!nvtx::is_enabled());
    drop((
        nvtx::range(Costly),
        nvtx::span(Costly),
        SOLVER.range(Costly),
    ));
    nvtx::mark(Costly);
    annotate()
}

register!(needs: [TestDriver]; a_profiler_sees_each_call, without_a_usable_profiler_no_name_is_even_formatted);
