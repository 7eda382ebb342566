//! OpenGL's buffers against the test driver, which counts mapping and unmapping as writes.

use std::mem;

use cuda_driver::{Context, Result, Stream};
use cuda_interop::graphics::GraphicsBuffer;
use cuda_sys::driver::CUresult;
use test_support::{Outcome, TestDriver};

use crate::ordering::streams;
use crate::refusals::assert_names;

const THEIRS: &str = "the graphics API owns";

/// A buffer of that many bytes, which moves at each mapping if they are a multiple of 1000.
fn register(stream: &Stream, bytes: u32) -> Result<GraphicsBuffer<u32>> {
    // SAFETY: there is no OpenGL to use it.
    unsafe { GraphicsBuffer::from_gl(stream.context(), bytes) }
}

fn a_mapping_encloses_our_work_on_any_stream() -> Outcome {
    let [first, second, other] = streams()?;
    let mut buffer = register(&first, 16)?;
    other.fill(&mut buffer.map(&first)?, 7)?;
    let mapped = buffer.map(&second)?;
    assert_eq!(other.download(&mapped)?, [7; 4]);
    mapped.unmap()?;
    drop((buffer, first, second, other));
    assert_eq!(TestDriver::get().live(), [""; 0]);
    Ok(())
}

fn a_graph_runs_only_while_its_buffer_is_mapped_where_it_was() -> Outcome {
    let [stream, other, _] = streams()?;
    for (bytes, moves) in [(16, false), (1000, true)] {
        let mut buffer = register(&stream, bytes)?;
        let mut mapped = buffer.map(&stream)?;
        let graph = other.capture(|stream| stream.fill(&mut mapped, 1))?;
        graph.launch(&other)?;
        drop(mapped);
        assert_names(graph.launch(&other), THEIRS);

        let mapped = buffer.map(&stream)?;
        assert_eq!(graph.launch(&other).is_err(), moves);
        mem::forget(mapped);
        drop(buffer);
        assert_names(graph.launch(&other), THEIRS);
    }
    Ok(())
}

fn a_buffer_can_be_mapped_after_any_failure() -> Outcome {
    let ([stream, other, _], driver) = (streams()?, TestDriver::get());
    let mut buffer = register(&stream, 16)?;
    for call in [
        "cuGraphicsMapResources",
        "cuGraphicsResourceGetMappedPointer_v2",
        "cuGraphicsUnmapResources",
    ] {
        driver.fail(call, CUresult::CUDA_ERROR_INVALID_GRAPHICS_CONTEXT, 1);
        assert_names(buffer.map(&stream).and_then(|mapped| mapped.unmap()), call);
    }
    assert_names(
        buffer.map(&Context::new(1)?.new_stream()?),
        "another context",
    );
    assert_names(
        stream.capture(|stream| buffer.map(stream).map(drop)),
        "cannot capture",
    );
    mem::forget(buffer.map(&stream)?);
    other.fill(&mut buffer.map(&other)?, 1)?;
    assert_names(
        register(&stream, 18)?.map(&stream),
        "18 bytes are not a whole number of u32",
    );
    Ok(())
}

test_support::register!(needs: [TestDriver];
    a_mapping_encloses_our_work_on_any_stream,
    a_graph_runs_only_while_its_buffer_is_mapped_where_it_was,
    a_buffer_can_be_mapped_after_any_failure,
);
