//! What a stream keeps for the crates above the driver.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use cuda_driver::library::with_scratch;
use cuda_driver::{Attachment, Context, Result, Stream};
use test_support::{Outcome, TestDriver, register};

use crate::fixture::calls_of;

const SCRATCH: usize = 1024;

fn a_stream_keeps_a_little_scratch_memory_until_it_is_dropped() -> Outcome {
    let context = Context::new(0)?;
    let (stream, used) = (context.new_stream()?, || {
        context.pool().usage().unwrap().used
    });
    let lend = |stream: &Stream, bytes| {
        with_scratch(stream, bytes, |scratch| {
            assert_eq!(scratch.len(), bytes);
            stream.fill(scratch, 1)
        })
    };
    lend(&stream, SCRATCH)?;
    let calls = calls_of(|| lend(&stream, SCRATCH / 2))?;
    assert_eq!(calls, ["cuMemsetD8Async"]);
    lend(&stream, 2 << 20)?;
    stream.capture(|stream| lend(stream, 8))?.launch(&stream)?;
    assert_eq!(used(), SCRATCH);

    // A second borrower gets other memory.
    with_scratch(&stream, 2 * SCRATCH, |outer| {
        with_scratch(&stream, 8, |inner| {
            assert_ne!(inner.as_raw(), outer.as_raw());
            Ok(())
        })
    })?;
    assert_eq!(used(), 2 * SCRATCH);
    drop(stream);
    assert_eq!(used(), 0);
    Ok(())
}

fn an_attachment_outlives_the_work_of_its_dropped_stream() -> Outcome {
    struct Sender(#[expect(dead_code, reason = "its drop is the signal")] mpsc::Sender<()>);
    impl Attachment for Sender {
        fn report(&self) -> Result<()> {
            Ok(())
        }
    }
    let (stream, (sender, receiver)) = (Context::new(0)?.new_stream()?, mpsc::channel());
    stream.attachment(|| Arc::new(Sender(sender)));
    TestDriver::get().stall_callbacks(true);
    stream.enqueue_callback(|| ())?;
    drop(stream);
    let early = receiver.recv_timeout(Duration::from_millis(50));
    assert_eq!(early, Err(mpsc::RecvTimeoutError::Timeout));
    TestDriver::get().stall_callbacks(false);
    assert_eq!(receiver.recv(), Err(mpsc::RecvError));
    Ok(())
}

register!(
    needs: [TestDriver];
    an_attachment_outlives_the_work_of_its_dropped_stream,
    a_stream_keeps_a_little_scratch_memory_until_it_is_dropped,
);
