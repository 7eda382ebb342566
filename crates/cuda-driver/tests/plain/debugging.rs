//! What helps to find a fault: loading without failed calls, blocking launches, and the last word.

use std::sync::Mutex;

use cuda_driver::ErrorKind::{DeviceFault, InvalidArgument};
use cuda_driver::{Context, Kernel, LaunchConfig, Module, Result, Stream};
use cuda_sys::driver::CUresult;
use test_support::{Outcome, TestDriver, in_child, register, rerun, rerun_command};

use crate::fixture::{Fixture, assert_fails, calls_of};

const PTX: &str = ".version 8.0
.entry _ZN2ns5scaleIfLi4EEEvT_(.param .f32 a) {}
.entry _ZN2ns5scaleIdLi4EEEvT_(.param .f64 a) {}";
const FAULT: CUresult = CUresult::CUDA_ERROR_ILLEGAL_ADDRESS;

fn scale() -> Result<(Kernel<(f32,)>, Stream)> {
    let context = Context::new(0)?;
    let kernel = context.load_ptx(PTX)?.kernel("scale<float, 4>")?;
    Ok((kernel, context.new_stream()?))
}

fn launch(kernel: &Kernel<(f32,)>, stream: &Stream) -> Result<()> {
    // SAFETY: the test driver runs no kernels.
    unsafe { kernel.launch(stream, LaunchConfig::new(1, 1), (1.0,)) }
}

fn finding_a_kernel_asks_only_what_the_driver_can_answer() -> Outcome {
    let module = Context::new(0)?.load_ptx(PTX)?;
    let calls = calls_of(|| module.kernel::<(f64,)>("ns::scale<double, 4>").map(drop))?;
    assert_eq!(
        calls,
        [
            "cuModuleGetFunction",
            "cuFuncGetAttribute",
            "cuFuncGetParamInfo"
        ]
    );
    let both = ["ns::scale<double, 4>", "ns::scale<float, 4>"];
    assert_fails(module.kernel::<(f64,)>("scale"), InvalidArgument, &both);
    assert_fails(module.kernel::<(f64,)>("scales"), InvalidArgument, &both);
    Ok(())
}

fn parameters_are_checked_with_and_without_the_image() -> Outcome {
    let (kernel, stream) = scale()?;
    // SAFETY: the kernel keeps the module loaded.
    let borrowed = unsafe { Module::borrow_raw(stream.context(), kernel.module().as_raw()) }?;
    for module in [kernel.module(), &borrowed] {
        let words = ["`ns::scale<float, 4>` has 1 parameters"];
        assert_fails(module.kernel::<()>(kernel.name()), InvalidArgument, &words);
        assert_fails(
            module.kernel::<(f32, f32)>(kernel.name()),
            InvalidArgument,
            &words,
        );
        assert_fails(
            module.kernel::<(f64,)>(kernel.name()),
            InvalidArgument,
            &["4 bytes"],
        );
    }
    Ok(())
}

fn a_fault_says_how_to_find_its_kernel() -> Outcome {
    let (_, stream) = scale()?;
    TestDriver::get().fault(FAULT);
    assert_fails(
        stream.synchronize(),
        DeviceFault,
        &["CUDA_LAUNCH_BLOCKING=1"],
    );
    Ok(())
}

fn a_blocking_launch_is_blamed_for_its_own_fault_only() -> Outcome {
    if !in_child() {
        return rerun(&[("CUDA_LAUNCH_BLOCKING", "1")]).map(drop);
    }
    let (driver, (kernel, stream)) = (TestDriver::get(), scale()?);
    stream.capture(|stream| launch(&kernel, stream))?;
    driver.calls();
    launch(&kernel, &stream)?;
    let calls = driver.calls();
    assert_eq!(calls.last().unwrap(), "cuStreamSynchronize");
    driver.fail_after(calls.len() - 1, FAULT);
    assert_fails(
        launch(&kernel, &stream),
        DeviceFault,
        &["launching `ns::scale<float, 4>` with"],
    );
    assert_fails(
        stream.synchronize(),
        DeviceFault,
        &["earlier fault in `ns::scale<float, 4>`"],
    );
    drop((kernel, stream));

    let (kernel, stream) = scale()?;
    driver.fault(FAULT);
    assert_fails(launch(&kernel, &stream), DeviceFault, &["before launching"]);
    assert_fails(stream.synchronize(), DeviceFault, &["earlier fault: "]);
    Ok(())
}

/// Faults a context after a launch, calls `then`, and drops it all.
fn abandon(then: impl FnOnce(&Stream)) -> Result<()> {
    let (kernel, stream) = scale()?;
    launch(&kernel, &stream)?;
    TestDriver::get().fault(FAULT);
    then(&stream);
    Ok(())
}

fn a_fault_is_logged_unless_a_call_reported_it() -> Outcome {
    struct Log(Mutex<Vec<String>>);
    impl log::Log for Log {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static LOG: Log = Log(Mutex::new(Vec::new()));
    log::set_logger(&LOG).unwrap();
    log::set_max_level(log::LevelFilter::Error);
    let logged = || std::mem::take(&mut *LOG.0.lock().unwrap());

    drop(Fixture::new()?);
    abandon(|stream| assert!(stream.synchronize().is_err()))?;
    assert_eq!(logged(), [""; 0]);

    abandon(|_| ())?;
    // Here nothing that is dropped has work to wait for.
    let idle = Context::new(0)?;
    TestDriver::get().fault(FAULT);
    drop(idle);
    let lines = logged();
    assert_eq!(lines.len(), 2, "{lines:?}");
    for line in lines {
        assert!(
            line.contains("no call reported") && line.contains("ILLEGAL_ADDRESS"),
            "{line}"
        );
    }
    Ok(())
}

fn without_a_logger_it_is_printed_once_even_if_the_context_stays() -> Outcome {
    if in_child() {
        abandon(|_| ())?;
        return Ok(abandon(|stream| {
            std::mem::forget(stream.context().clone())
        })?);
    }
    let printed = String::from_utf8(rerun_command().output()?.stderr)?;
    let lines = printed.matches("managed-cuda: GPU 0 had a fault");
    assert_eq!(lines.count(), 2, "{printed}");
    Ok(())
}

register!(needs: [TestDriver];
    finding_a_kernel_asks_only_what_the_driver_can_answer,
    parameters_are_checked_with_and_without_the_image,
    a_fault_says_how_to_find_its_kernel,
    a_blocking_launch_is_blamed_for_its_own_fault_only,
    without_a_logger_it_is_printed_once_even_if_the_context_stays,
);
register!(needs: [TestDriver], isolated; a_fault_is_logged_unless_a_call_reported_it);
