//! The foundation for library crates, under a made-up library that fills buffers through its workspace.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use cuda_driver::ErrorKind::{self, DeviceFault, InvalidArgument, OutOfMemory, Unsupported};
use cuda_driver::library::{Binding, Handle, RawHandle, Setup, Workspace};
use cuda_driver::{Access, Context, DeviceBuffer, Result, Stream};
use cuda_sys::driver::{self as sys, CUresult};
use cuda_sys::{Status, StatusKind};
use test_support::{Outcome, TestDriver, register};

use crate::fixture::{Fixture, assert_fails, assert_nothing_is_left, calls_of};

const SCRATCH: usize = 1024;

#[derive(Clone, Copy, Debug)]
enum MadeUp {
    NoMemory = 2,
    BadSize = 3,
    Internal = 5,
}

impl Status for MadeUp {
    fn number(self) -> u32 {
        self as u32
    }

    fn kind(self) -> StatusKind {
        match self {
            Self::NoMemory => StatusKind::OutOfMemory,
            Self::BadSize => StatusKind::InvalidArgument,
            Self::Internal => StatusKind::Library,
        }
    }
}

fn fail<T>(code: MadeUp) -> Result<T> {
    let function = "madeUpRun";
    Err(cuda_sys::Error::Status { function, code })?
}

/// Every stream and workspace address that a handle was given.
type Bindings = Arc<Mutex<Vec<(usize, Option<u64>)>>>;

#[derive(Default)]
struct Raw<const OVERLAPS: bool>(Bindings);

impl<const OVERLAPS: bool> RawHandle for Raw<OVERLAPS> {
    const OVERLAPS: bool = OVERLAPS;

    unsafe fn bind(&self, to: &Binding) -> Result<()> {
        let address = to.workspace().map(|(address, _)| address);
        self.0.lock().unwrap().push((to.stream().addr(), address));
        Ok(())
    }
}

fn open<const OVERLAPS: bool>(workspace: &Workspace) -> Result<Handle<Raw<OVERLAPS>>> {
    Handle::create(workspace.context(), &Setup::new("opening"), || {
        Ok(Raw::default())
    })?
    .with_workspace(workspace, SCRATCH)
}

/// Writes the workspace and a new buffer, on the stream and the workspace that were last bound.
fn run<const OVERLAPS: bool>(
    handle: &Handle<Raw<OVERLAPS>>,
    stream: &Stream,
) -> Result<DeviceBuffer<u8>> {
    let mut output = stream.alloc::<u8>(16)?;
    let address = output.as_raw();
    // SAFETY: the fills stay within the output, which is declared, and the workspace.
    unsafe {
        handle.enqueue(stream, &[Access::write(&mut output)], |raw, _| {
            let (stream, scratch) = *raw.0.lock().unwrap().last().unwrap();
            sys::cuMemsetD8Async(scratch.unwrap(), 1, SCRATCH, stream as _)?;
            Ok(sys::cuMemsetD8Async(address, 7, 16, stream as _)?)
        })
    }?;
    Ok(output)
}

fn run_failing(handle: &Handle<Raw<true>>, stream: &Stream, code: MadeUp) -> Result<()> {
    // SAFETY: nothing is enqueued.
    unsafe { handle.enqueue(stream, &[], |_, _| fail(code)) }
}

fn stall(stream: &Stream) -> Result<()> {
    TestDriver::get().stall_callbacks(true);
    stream.enqueue_callback(|| ())
}

/// Whether the stream finishes while callbacks are held back. The test driver takes a few polls.
fn finishes(stream: &Stream) -> bool {
    (0..10).any(|_| stream.is_done().unwrap())
}

fn a_handle_is_bound_only_when_its_stream_changes_or_it_is_exposed() -> Outcome {
    let Fixture {
        context,
        streams: [a, b, _],
        ..
    } = Fixture::new()?;
    let handle = open::<false>(&Workspace::new(&context))?;
    let bindings = handle.get().0.clone();
    for stream in [&a, &a, &b, &b, &a] {
        assert_eq!(stream.download(&run(&handle, stream)?)?, [7; 16]);
    }
    handle.expose();
    run(&handle, &a)?;
    drop(handle);
    let streams: Vec<_> = bindings
        .lock()
        .unwrap()
        .iter()
        .map(|bound| bound.0)
        .collect();
    let [a, b] = [a, b].map(|stream| stream.as_raw().addr());
    assert_eq!(streams, [a, b, a, a, 0]);
    Ok(())
}

fn a_call_on_the_same_stream_adds_no_driver_calls() -> Outcome {
    let Fixture {
        context,
        streams: [stream, ..],
        ..
    } = Fixture::new()?;
    for workspace in [
        Workspace::new(&context),
        Workspace::per_stream(&context, 4),
        Workspace::pooled(&context, 1),
    ] {
        let handle = open::<true>(&workspace)?;
        run(&handle, &stream)?;
        // SAFETY: nothing is enqueued.
        let calls = calls_of(|| unsafe { handle.enqueue(&stream, &[], |_, _| Ok(())) })?;
        assert_eq!(calls, [""; 0]);
    }
    Ok(())
}

/// The test driver fails this if two streams write one area without a wait between them.
fn threads_that_share_handles_and_workspaces_never_race() -> Outcome {
    let context = Context::new(0)?;
    for workspace in [
        Workspace::new(&context),
        Workspace::per_stream(&context, 2),
        Workspace::pooled(&context, 1),
    ] {
        let handles = [open::<true>(&workspace)?, open(&workspace)?];
        thread::scope(|scope| {
            for handle in handles.iter().cycle().take(4) {
                let stream = context.new_stream().unwrap();
                scope.spawn(move || (0..20).for_each(|_| drop(run(handle, &stream).unwrap())));
            }
        });
    }
    context.synchronize()?;
    drop(context);
    assert_nothing_is_left();
    Ok(())
}

fn passes_a_stalled_stream<const OVERLAPS: bool>(workspace: Workspace) -> Result<bool> {
    let (context, handle) = (workspace.context(), open::<OVERLAPS>(&workspace)?);
    let [stalled, other] = [context.new_stream()?, context.new_stream()?];
    stall(&stalled)?;
    let _outputs = [run(&handle, &stalled)?, run(&handle, &other)?];
    let passed = finishes(&other);
    TestDriver::get().stall_callbacks(false);
    context.synchronize().map(|()| passed)
}

fn streams_overlap_only_where_the_handle_and_its_workspace_allow() -> Outcome {
    let context = &Context::new(0)?;
    assert!(passes_a_stalled_stream::<true>(Workspace::per_stream(
        context, 2
    ))?);
    assert!(passes_a_stalled_stream::<true>(Workspace::pooled(
        context, 0
    ))?);
    assert!(passes_a_stalled_stream::<true>(Workspace::pooled(
        context, 1
    ))?);
    assert!(!passes_a_stalled_stream::<true>(Workspace::new(context))?);
    assert!(!passes_a_stalled_stream::<false>(Workspace::pooled(
        context, 0
    ))?);
    Ok(())
}

fn areas_are_bounded_and_idle_ones_are_reused() -> Outcome {
    let context = Context::new(0)?;
    let handle = open::<true>(&Workspace::per_stream(&context, 3))?;
    let areas = || context.pool().usage().map(|usage| usage.used / SCRATCH);
    for _ in 0..5 {
        let stream = context.new_stream()?;
        stream.download(&run(&handle, &stream)?)?;
    }
    assert_eq!(areas()?, 1);

    let stalled = context.new_stream()?;
    stall(&stalled)?;
    run(&handle, &stalled)?;
    for _ in 0..20 {
        let stream = context.new_stream()?;
        run(&handle, &stream)?;
        assert!(finishes(&stream));
    }
    for _ in 0..20 {
        run(&handle, &stalled.fork()?)?;
    }
    assert_eq!(areas()?, 3);
    TestDriver::get().stall_callbacks(false);
    Ok(context.synchronize()?)
}

fn streams_take_turns_when_there_is_no_memory_for_another_area() -> Outcome {
    let Fixture {
        context,
        streams: [a, b, _],
        ..
    } = Fixture::new()?;
    let handle = open::<true>(&Workspace::per_stream(&context, 2))?;
    context.pool().set_limit(Some(SCRATCH + 100))?;
    run(&handle, &a)?;
    assert_eq!(b.download(&run(&handle, &b)?)?, [7; 16]);
    Ok(())
}

fn a_workspace_grows_unless_it_is_fixed() -> Outcome {
    let Fixture {
        context,
        streams: [stream, ..],
        ..
    } = Fixture::new()?;
    let shared = Workspace::new(&context);
    let handle = open::<true>(&shared)?;
    run(&handle, &stream)?;
    shared.reserve(4 * SCRATCH)?;
    assert_fails(shared.reserve(usize::MAX / 4), OutOfMemory, &[]);
    run(&handle, &stream)?;
    assert_eq!(
        (shared.bytes(), handle.workspace_bytes()),
        (4 * SCRATCH, SCRATCH)
    );

    let fixed = Workspace::from_buffer(stream.alloc(SCRATCH - 1)?);
    assert_fails(
        open::<true>(&fixed),
        InvalidArgument,
        &["holds 1023", "needs 1024"],
    );
    let foreign = Context::new(1)?;
    let moved = handle.clone().with_workspace(&Workspace::new(&foreign), 1);
    assert_fails(moved, InvalidArgument, &["another context"]);
    assert_fails(
        run(&handle, &foreign.new_stream()?),
        InvalidArgument,
        &["another context"],
    );
    Ok(())
}

fn a_graph_keeps_the_handle_and_its_workspace() -> Outcome {
    let Fixture {
        context,
        streams: [a, b, _],
        ..
    } = Fixture::new()?;
    let handle = open::<true>(&Workspace::per_stream(&context, 2))?;
    let alive = Arc::downgrade(&handle.get().0);
    let graph = a.capture(|stream| run(&handle, stream).map(drop))?;
    graph.launch(&a)?;
    run(&handle, &b)?;
    drop(handle);
    graph.launch(&b)?;
    assert!(alive.upgrade().is_some());
    drop(graph);
    assert!(alive.upgrade().is_none());
    Ok(())
}

fn a_callback_gets_answers_and_refusals_while_another_thread_is_inside_the_library() -> Outcome {
    let Fixture {
        context,
        streams: [a, b, _],
        ..
    } = Fixture::new()?;
    let workspace = Workspace::new(&context);
    let handle = open::<true>(&workspace)?;
    let (own, stream, (report, reported)) = (handle.clone(), a.clone(), mpsc::channel());
    TestDriver::get().stall_callbacks(true);
    b.enqueue_callback(move || {
        own.expose();
        // SAFETY: nothing is enqueued.
        let enqueued = unsafe { own.enqueue(&stream, &[], |_, _| Ok(())) };
        let refused = [
            enqueued,
            own.query(|_| Ok(())),
            workspace.reserve(2 * SCRATCH),
        ];
        report.send((workspace.bytes(), refused)).unwrap();
    })?;
    // SAFETY: nothing is enqueued.
    let (bytes, refused) = unsafe {
        handle.enqueue(&a, &[], |_, _| {
            TestDriver::get().stall_callbacks(false);
            Ok(reported.recv().unwrap())
        })
    }?;
    assert_eq!(bytes, SCRATCH);
    for outcome in refused {
        assert_fails(outcome, Unsupported, &["callback"]);
    }
    Ok(context.synchronize()?)
}

fn a_status_keeps_its_kind_number_and_function() -> Outcome {
    let Fixture {
        context,
        streams: [stream, ..],
        ..
    } = Fixture::new()?;
    let handle = open::<true>(&Workspace::new(&context))?;
    for (code, kind) in [
        (MadeUp::BadSize, InvalidArgument),
        (MadeUp::NoMemory, OutOfMemory),
        (MadeUp::Internal, ErrorKind::Library),
    ] {
        let error = run_failing(&handle, &stream, code).unwrap_err();
        assert_eq!(
            (
                error.kind(),
                error.library_code(),
                error.function(),
                error.code()
            ),
            (kind, Some(code as u32), Some("madeUpRun"), None)
        );
    }
    Ok(())
}

fn a_failure_in_a_capture_does_not_spoil_it() -> Outcome {
    let Fixture {
        context,
        streams: [stream, ..],
        ..
    } = Fixture::new()?;
    let handle = open::<true>(&Workspace::new(&context))?;
    let graph = stream.capture(|stream| {
        assert_fails(
            run_failing(&handle, stream, MadeUp::Internal),
            ErrorKind::Library,
            &[],
        );
        let waiting = Setup::new("building tables").waits_for_device(true);
        assert_fails(
            waiting.run(&context, || Ok(())),
            Unsupported,
            &["building tables"],
        );
        run(&handle, stream).map(drop)
    })?;
    Ok(graph.launch(&stream)?)
}

fn what_a_library_sets_up_on_the_default_stream_is_ready_for_its_first_call() -> Outcome {
    let stream = Context::new(0)?.new_stream()?;
    let (mut table, mut output) = (0, stream.alloc::<u8>(16)?);
    let handle = Handle::create(stream.context(), &Setup::new("opening"), || {
        // SAFETY: the fill stays within the new allocation.
        unsafe {
            sys::cuMemAlloc_v2(&mut table, 16)?;
            sys::cuMemsetD8Async(table, 7, 16, std::ptr::null_mut())?;
        }
        Ok(Raw::<true>::default())
    })?;
    let address = output.as_raw();
    // SAFETY: both sides hold 16 bytes, and the output is declared.
    unsafe {
        handle.enqueue(&stream, &[Access::write(&mut output)], |_, to| {
            Ok(sys::cuMemcpyAsync(address, table, 16, to.stream())?)
        })
    }?;
    assert_eq!(stream.download(&output)?, [7; 16]);
    Ok(())
}

fn creation_is_tried_once_more_after_the_pool_is_trimmed() -> Outcome {
    let context = Context::new(0)?;
    for (code, failures, tries, trims) in [
        (MadeUp::NoMemory, 1, 2, true),
        (MadeUp::Internal, 1, 2, true),
        (MadeUp::NoMemory, 2, 2, true),
        (MadeUp::BadSize, 1, 1, false),
    ] {
        let tried = AtomicUsize::new(0);
        let make = || match tried.fetch_add(1, SeqCst) < failures {
            true => fail(code),
            false => Ok(Raw::<true>::default()),
        };
        TestDriver::get().calls();
        let made = Handle::create(&context, &Setup::new("opening"), make);
        let trimmed = TestDriver::get()
            .calls()
            .contains(&"cuMemPoolTrimTo".into());
        assert_eq!(
            (made.is_ok(), tried.into_inner(), trimmed),
            (failures < tries, tries, trims),
            "{code:?}"
        );
    }
    Ok(())
}

fn an_unexplained_failure_on_a_full_device_is_out_of_memory() -> Outcome {
    let Fixture {
        context,
        streams: [stream, ..],
        ..
    } = Fixture::new()?;
    let handle = open::<true>(&Workspace::new(&context))?;
    let set_up = |bytes| {
        Setup::new("opening")
            .allocates(bytes)
            .run(&context, || fail::<()>(MadeUp::Internal))
    };
    assert_fails(
        set_up(0),
        ErrorKind::Library,
        &["opening: madeUpRun failed"],
    );
    assert_fails(set_up(900 << 20), OutOfMemory, &["madeUpRun", "bytes free"]);
    TestDriver::get().set_memory(64 << 20);
    assert_eq!(
        set_up(0).map_err(|error| (error.kind(), error.library_code())),
        Err((OutOfMemory, Some(5)))
    );
    assert_fails(
        run_failing(&handle, &stream, MadeUp::Internal),
        OutOfMemory,
        &[],
    );
    assert_fails(
        run_failing(&handle, &stream, MadeUp::BadSize),
        InvalidArgument,
        &[],
    );
    Ok(())
}

fn a_failure_after_a_kernels_fault_is_that_fault() -> Outcome {
    type Call = fn(&Handle<Raw<true>>, &Stream, &dyn Fn() -> Result<()>) -> Result<()>;
    // SAFETY: nothing is enqueued.
    let calls: [Call; 4] = unsafe {
        [
            |handle, stream, library| handle.enqueue(stream, &[], |_, _| library()),
            |_, stream, library| stream.with_raw(&[], |_| library()),
            |handle, _, library| handle.query(|_| library()),
            |handle, _, library| Setup::new("opening").run(handle.context(), library),
        ]
    };
    let faults = [700, 719, 810, 911].map(CUresult);
    for (call, fault) in calls.into_iter().zip(faults) {
        let stream = Context::new(0)?.new_stream()?;
        let handle = open(&Workspace::new(stream.context()))?;
        let library = || {
            TestDriver::get().fault(fault);
            fail(MadeUp::Internal)
        };
        let name = fault.name().unwrap();
        assert_fails(call(&handle, &stream, &library), DeviceFault, &[name]);
        assert_fails(run(&handle, &stream), DeviceFault, &["earlier fault", name]);
    }
    Ok(())
}

register!(
    needs: [TestDriver];
    a_handle_is_bound_only_when_its_stream_changes_or_it_is_exposed,
    a_call_on_the_same_stream_adds_no_driver_calls,
    threads_that_share_handles_and_workspaces_never_race,
    streams_overlap_only_where_the_handle_and_its_workspace_allow,
    areas_are_bounded_and_idle_ones_are_reused,
    streams_take_turns_when_there_is_no_memory_for_another_area,
    a_workspace_grows_unless_it_is_fixed,
    a_graph_keeps_the_handle_and_its_workspace,
    a_callback_gets_answers_and_refusals_while_another_thread_is_inside_the_library,
    a_status_keeps_its_kind_number_and_function,
    a_failure_in_a_capture_does_not_spoil_it,
    what_a_library_sets_up_on_the_default_stream_is_ready_for_its_first_call,
    creation_is_tried_once_more_after_the_pool_is_trimmed,
    an_unexplained_failure_on_a_full_device_is_out_of_memory,
    a_failure_after_a_kernels_fault_is_that_fault,
);
