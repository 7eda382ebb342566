//! Conditional nodes are ordered by their bodies, and their misuse is refused.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cuda_driver::ErrorKind::{InvalidArgument, Library, Unsupported};
use cuda_driver::{Error, GraphBuilder, Result, Stream};
use cuda_sys::driver as sys;
use test_support::{Outcome, TestDriver, register};

use crate::fixture::{Fixture, assert_fails, assert_nothing_is_left};

fn a_node_is_ordered_by_all_that_its_bodies_use_and_keeps_it() -> Outcome {
    {
        let gpu = Fixture::new()?;
        let [a, b, c] = &gpu.streams;
        let (mut x, mut y, mut flag) = (a.zeros(8)?, a.zeros(8)?, a.zeros::<u32>(1)?);
        let graph = a.capture(|main| {
            let (before, after) = (main.fork()?, main.fork()?);
            before.fill(&mut x, 3)?;
            before.fill(&mut flag, 1)?;
            main.run_while(main.condition_from(&flag)?, |body, more| {
                body.run_if_else(body.new_condition(1)?, |inner, _| {
                    let mut scratch = inner.alloc(8)?;
                    inner.copy(&x, &mut scratch)?;
                    inner.copy(&scratch, &mut y)
                })?;
                body.set_condition(more, &flag)
            })?;
            after.fill(&mut x, 4)
        })?;
        drop((x, flag));
        graph.launch(b)?;
        assert_eq!(c.download(&y)?, [3; 8]);
        assert!(graph.has_conditions());
    }
    assert_nothing_is_left();
    Ok(())
}

fn a_condition_is_used_once_and_only_where_it_was_made() -> Outcome {
    {
        let gpu = Fixture::new()?;
        let [stream, ..] = &gpu.streams;
        let flag = stream.zeros::<u8>(2)?;
        let fails = |phrase, record: &dyn Fn(&Stream) -> Result<()>| {
            assert_fails(stream.capture(record), InvalidArgument, &[phrase]);
        };
        let nothing = |_: &Stream| Ok(());
        assert_fails(
            stream.new_condition(0),
            InvalidArgument,
            &["inside `Stream::capture`"],
        );
        fails("not from 2", &|s| s.condition_from(&flag).map(drop));
        fails("1 conditions, only 0", &|s| s.new_condition(0).map(drop));
        fails("never end", &|s| {
            s.run_while(s.new_condition(1)?, |_, _| Ok(()))
        });
        fails("not 0", &|s| {
            s.run_switch(s.new_condition(0)?, 0, |_, _| Ok(()))
        });
        fails("not 65537", &|s| {
            s.run_switch(s.new_condition(0)?, 65_537, |_, _| Ok(()))
        });
        fails("must be in the capture or body", &|s| {
            s.run_if(s.new_condition(1)?, |body| {
                body.run_if(s.new_condition(1)?, nothing)
            })
        });
        fails("only in the capture that made it", &|s| {
            stream.set_condition(&mut s.new_condition(1)?, flag.slice(..1))
        });
        fails("never end", &|s| {
            s.run_while(s.new_condition(1)?, |body, more| {
                *more = s.new_condition(1)?;
                body.set_condition(more, flag.slice(..1))
            })
        });
    }
    assert_nothing_is_left();
    Ok(())
}

fn a_body_that_fails_takes_its_capture_with_it() -> Outcome {
    {
        let gpu = Fixture::new()?;
        let [stream, ..] = &gpu.streams;
        let mut x = stream.zeros::<u32>(1)?;
        for panics in [false, true] {
            let ignored = stream.capture(|s| {
                let condition = s.new_condition(1)?;
                let _ = catch_unwind(AssertUnwindSafe(|| {
                    s.run_if(condition, |body| {
                        body.fill(&mut x, 1)?;
                        if panics {
                            resume_unwind(Box::new(()))
                        } else {
                            body.synchronize()
                        }
                    })
                }));
                Ok::<_, Error>(())
            });
            assert_fails(ignored, InvalidArgument, &["that succeeds"]);
        }
        let recorder = stream.begin_capture()?;
        let outer = recorder.stream().clone();
        outer.run_if(outer.new_condition(1)?, |body| {
            assert_fails(recorder.end(), InvalidArgument, &["while the body"]);
            body.fill(&mut x, 1)
        })?;
        assert_fails(outer.fill(&mut x, 1), InvalidArgument, &["has ended"]);
        assert_eq!(stream.download(&x)?, [0]);
    }
    assert_nothing_is_left();
    Ok(())
}

fn a_spoiled_body_ends_after_its_graph_or_never() -> Outcome {
    let (gpu, driver) = (Fixture::new()?, TestDriver::get());
    let [stream, ..] = &gpu.streams;
    // SAFETY: waiting touches no memory.
    let spoil =
        |stream: &Stream| unsafe { stream.with_raw(&[], |raw| Ok(sys::cuStreamSynchronize(raw)?)) };
    for (spoils_outer, ends) in [(false, 3), (true, 0)] {
        driver.calls();
        let failed = stream.capture(|s| {
            let _ = s.run_if(s.new_condition(1)?, |outer| {
                outer.run_if(outer.new_condition(1)?, |body| {
                    let _ = spoils_outer.then(|| spoil(outer));
                    spoil(body)
                })
            });
            Ok(())
        });
        assert_fails(failed, Library, &["spoiled the capture"]);
        let calls = driver.calls();
        assert_eq!(
            calls
                .iter()
                .filter(|call| *call == "cuStreamEndCapture")
                .count(),
            ends
        );
        assert!(!calls.contains(&"cuGraphDestroy".into()));
        assert!(
            driver
                .misuses()
                .iter()
                .all(|misuse| misuse.starts_with("cuStreamSynchronize"))
        );
        assert_eq!(
            gpu.context.between_captures("the test", || Ok(())).is_err(),
            spoils_outer
        );
    }
    Ok(())
}

fn a_graph_with_conditions_is_never_copied() -> Outcome {
    let gpu = Fixture::new()?;
    let [stream, ..] = &gpu.streams;
    let graph = stream.capture(|s| s.run_if(s.new_condition(1)?, |_| Ok::<_, Error>(())))?;
    let phrase = &["record its work again"];
    assert_fails(graph.try_clone(), Unsupported, phrase);
    assert_fails(stream.capture(|s| graph.launch(s)), Unsupported, phrase);
    assert_fails(
        GraphBuilder::new(&gpu.context)?.add_child(&graph),
        Unsupported,
        phrase,
    );
    Ok(())
}

fn an_old_driver_is_named() -> Outcome {
    let gpu = Fixture::new()?;
    let [stream, ..] = &gpu.streams;
    TestDriver::get().set_version(12_020);
    stream.capture(|s| {
        assert_fails(
            s.new_condition(1),
            Unsupported,
            &["CUDA 12.3", "is for 12.2"],
        );
        Ok::<_, Error>(())
    })?;
    TestDriver::get().set_version(12_060);
    let either = stream.capture(|s| s.run_if_else(s.new_condition(1)?, |_, _| Ok(())));
    assert_fails(either, Unsupported, &["else", "CUDA 12.8"]);
    let switch = stream.capture(|s| s.run_switch(s.new_condition(1)?, 2, |_, _| Ok(())));
    assert_fails(switch, Unsupported, &["switch", "CUDA 12.8"]);
    Ok(())
}

register!(needs: [TestDriver];
    a_node_is_ordered_by_all_that_its_bodies_use_and_keeps_it,
    a_condition_is_used_once_and_only_where_it_was_made,
    a_body_that_fails_takes_its_capture_with_it,
    a_spoiled_body_ends_after_its_graph_or_never,
    a_graph_with_conditions_is_never_copied,
    an_old_driver_is_named,
);
