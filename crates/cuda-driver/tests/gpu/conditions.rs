//! Conditional nodes choose and repeat on the device.

use std::error::Error;

use cuda_driver::{
    Condition, ConditionValue, DeviceBuffer, ErrorKind, InOut, Kernel, LaunchConfig, Module,
    Result, Stream,
};
use cuda_sys::driver as sys;
use test_support::{Outcome, register};

use crate::fixture::{Gpu, assert_all, assert_fails};

const LEN: usize = 1 << 16;

struct Flow {
    gpu: Gpu,
    module: Module,
    add: Kernel<(InOut<u32>, u32)>,
}

impl Flow {
    fn new() -> Result<Self, Box<dyn Error>> {
        let gpu = Gpu::new()?;
        let module = gpu.flow_kernels()?;
        let add = module.kernel("add")?;
        Ok(Self { gpu, module, add })
    }

    fn add(&self, stream: &Stream, x: &mut DeviceBuffer<u32>, step: i32) -> Result<()> {
        // SAFETY: one thread changes the first element.
        unsafe { (self.add).launch(stream, LaunchConfig::new(1, 1), (x, step as u32)) }
    }

    /// Records `body` once for each count that `left` has.
    fn count_down(
        &self,
        stream: &Stream,
        left: &mut DeviceBuffer<u32>,
        body: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<()> {
        stream.run_while(stream.condition_from(&*left)?, |stream, more| {
            body(stream)?;
            self.add(stream, left, -1)?;
            stream.set_condition(more, &*left)
        })
    }
}

fn each_replay_chooses_by_the_value_that_it_finds() -> Outcome {
    fn check<T: ConditionValue>(stream: &Stream, cases: &[(T, [u32; 3])]) -> Result<()> {
        let (mut value, mut x) = (stream.zeros::<T>(3)?, stream.zeros::<u32>(3)?);
        let graph = stream.capture(|stream| {
            let condition = || stream.condition_from(value.slice(1..2));
            stream.fill(&mut x, 0)?;
            stream.run_if(condition()?, |body| body.fill(x.slice_mut(..1), 1))?;
            stream.run_if_else(condition()?, |body, is_set| {
                body.fill(x.slice_mut(1..2), if is_set { 1 } else { 2 })
            })?;
            stream.run_switch(condition()?, 3, |body, case| {
                body.fill(x.slice_mut(2..), 10 + case as u32)
            })
        })?;
        for &(given, expected) in cases {
            stream.fill(value.slice_mut(..).cast::<u8>()?, 0xff)?;
            stream.fill(value.slice_mut(1..2), given)?;
            graph.launch(stream)?;
            assert_eq!(stream.download(&x)?, expected);
        }
        Ok(())
    }
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let (zero, no_case) = ([0, 2, 10], [1, 1, 0]);
    check(stream, &[(1u8, [1, 1, 11]), (0, zero), (3, no_case)])?;
    check(
        stream,
        &[(0i32, zero), (2, [1, 1, 12]), (-1, no_case), (256, no_case)],
    )?;
    check(stream, &[(1u64 << 32, no_case), (0, zero), (1, [1, 1, 11])])?;
    Ok(())
}

fn a_loop_runs_as_often_as_the_device_says_and_is_ordered_by_its_body() -> Outcome {
    let flow = Flow::new()?;
    let [a, b, c] = &flow.gpu.streams;
    let (mut x, mut y, mut z) = (a.zeros(LEN)?, a.zeros(LEN)?, a.zeros(LEN)?);
    let mut left = a.zeros(1)?;
    let graph = a.capture(|main| {
        let (before, after) = (main.fork()?, main.fork()?);
        flow.gpu.stall(&before, 10)?;
        before.fill(&mut x, 2)?;
        flow.count_down(main, &mut left, |body| flow.gpu.axpy(body, 1, &x, &mut y))?;
        after.copy(&y, &mut z)
    })?;
    drop(x);
    for rounds in [5, 0, 100] {
        flow.gpu.stall(a, 20)?;
        a.fill(&mut y, 1)?;
        a.fill(&mut left, rounds)?;
        graph.launch(b)?;
        assert_all(&c.download(&z)?, 1 + 2 * rounds);
    }
    Ok(())
}

fn a_kernel_sets_the_condition_of_a_loop_inside_a_loop() -> Outcome {
    let flow = Flow::new()?;
    let [stream, ..] = &flow.gpu.streams;
    let collatz: Kernel<(InOut<u32>, InOut<u32>, Condition)> = flow.module.kernel("collatz")?;
    let (mut n, mut steps, mut left) = (stream.zeros(1)?, stream.zeros(1)?, stream.zeros(1)?);
    let graph = stream.capture(|stream| {
        let mut walk = |stream: &Stream, start| {
            stream.fill(&mut n, start)?;
            stream.run_while(stream.new_condition(1)?, |body, more| {
                // SAFETY: one thread changes one element of each, and sets the loop's condition.
                unsafe { collatz.launch(body, LaunchConfig::new(1, 1), (&mut n, &mut steps, more)) }
            })
        };
        walk(stream, 27)?;
        stream.fill(&mut left, 3)?;
        flow.count_down(stream, &mut left, |body| walk(body, 6))
    })?;
    for replays in 1..3 {
        graph.launch(stream)?;
        assert_eq!(stream.download(&steps)?, [replays * (111 + 3 * 8)]);
    }
    Ok(())
}

fn an_inner_body_can_end_the_loop_around_it() -> Outcome {
    let flow = Flow::new()?;
    let [stream, ..] = &flow.gpu.streams;
    let (mut left, zero) = (stream.upload(&[7u32])?, stream.zeros::<u8>(1)?);
    let mut rounds = stream.zeros(1)?;
    let graph = stream.capture(|stream| {
        stream.run_while(stream.new_condition(1)?, |body, more| {
            flow.add(body, &mut rounds, 1)?;
            flow.add(body, &mut left, -1)?;
            body.run_if_else(
                body.condition_from(&left)?,
                |inner, is_left| match is_left {
                    true => Ok(()),
                    false => inner.set_condition(more, &zero),
                },
            )
        })
    })?;
    graph.launch(stream)?;
    assert_eq!(stream.download(&rounds)?, [7]);
    Ok(())
}

fn a_body_has_temporaries_branches_and_child_graphs() -> Outcome {
    let flow = Flow::new()?;
    let (gpu, [stream, ..]) = (&flow.gpu, &flow.gpu.streams);
    let (ones, mut y) = (stream.upload(&vec![1; LEN])?, stream.zeros(LEN)?);
    let (mut left, mut host) = (stream.upload(&[4])?, gpu.context.alloc_pinned(LEN)?);
    let child = stream.capture(|stream| gpu.axpy(stream, 1000, &ones, &mut y))?;
    let mut kept = None;
    let graph = stream.capture(|main| {
        let mut spent = main.zeros(LEN)?;
        gpu.axpy(main, 9, &ones, &mut spent)?;
        drop(spent);
        let mut threes = main.alloc(LEN)?;
        main.fill(&mut threes, 3)?;
        flow.count_down(main, &mut left, |body| {
            for factor in [1, 2] {
                let (mut scratch, side) = (body.zeros(LEN)?, body.fork()?);
                gpu.axpy(&side, factor, &threes, &mut scratch)?;
                gpu.axpy(body, 1, &scratch, &mut y)?;
            }
            // It takes over the scratch memory, and must keep its sum from round to round.
            let sums = kept.insert(body.alloc(LEN)?);
            stream.fill(&mut *sums, 0)?;
            gpu.axpy(body, 1, &ones, sums)?;
            child.launch(body)?;
            body.copy(&y, &mut host)
        })
    })?;
    graph.launch(stream)?;
    assert_all(&host.read()?, 4 * 1009);
    assert_all(&stream.download(&kept.unwrap())?, 4);
    Ok(())
}

fn a_spoiled_body_fails_its_capture_and_nothing_else() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let mut x = stream.upload(&[1u32])?;
    for is_raw in [false, true] {
        let failed = stream.capture(|stream| {
            stream.run_if(stream.new_condition(1)?, |outer| {
                outer.run_if(outer.new_condition(1)?, |body| {
                    body.fork()?.fill(&mut x, 2)?;
                    if !is_raw {
                        return body.synchronize();
                    }
                    // SAFETY: waiting touches no memory.
                    unsafe { body.with_raw(&[], |raw| Ok(sys::cuStreamSynchronize(raw)?)) }
                })
            })
        });
        assert_fails(failed, ErrorKind::Unsupported, &["graph"]);
        gpu.context.between_captures("the test", || Ok(()))?;
    }
    gpu.context.synchronize()?;
    assert_eq!(stream.download(&x)?, [1]);
    Ok(())
}

fn a_wait_for_the_device_that_spoils_a_body_and_its_capture_leaves_streams_working() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let mut x = stream.upload(&[1u32])?;
    let failed = stream.capture(|stream| {
        let body = stream.run_if(stream.new_condition(1)?, |body| {
            body.fill(&mut x, 2)?;
            // SAFETY: the call takes no arguments.
            gpu.context
                .with_current(|| Ok(unsafe { sys::cuCtxSynchronize() }?))
        });
        assert!(body.is_err());
        Ok(())
    });
    assert_fails(
        failed,
        ErrorKind::Library,
        &["spoiled", "can no longer wait"],
    );
    stream
        .capture(|stream| stream.fill(&mut x, 3))?
        .launch(stream)?;
    gpu.context.synchronize()?;
    assert_eq!(stream.download(&x)?, [3]);
    Ok(())
}

fn a_body_with_a_host_function_is_refused_with_the_reason() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let mut builder = cuda_driver::GraphBuilder::new(&gpu.context)?;
    builder.add_host(|| ())?;
    let child = builder.build()?;
    let outcome =
        stream.capture(|stream| stream.run_if(stream.new_condition(1)?, |body| child.launch(body)));
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains("can hold only kernels"), "{error}");
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    each_replay_chooses_by_the_value_that_it_finds,
    a_loop_runs_as_often_as_the_device_says_and_is_ordered_by_its_body,
    a_kernel_sets_the_condition_of_a_loop_inside_a_loop,
    a_spoiled_body_fails_its_capture_and_nothing_else,
    a_body_with_a_host_function_is_refused_with_the_reason,
);
register!(needs: [Gpu, Nvrtc], isolated;
    a_wait_for_the_device_that_spoils_a_body_and_its_capture_leaves_streams_working,
);
// compute-sanitizer 13.0 faults in a loop that holds a copy, a child graph or an if node, also in CUDA C++.
register!(needs: [Gpu, Nvrtc], heavy;
    an_inner_body_can_end_the_loop_around_it,
    a_body_has_temporaries_branches_and_child_graphs,
);
