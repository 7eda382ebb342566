//! A loop's steps as a graph.
//!
//! The first step of a run is launched from the host, from the caller's buffers into the [`homes`]. That
//! costs no copy, and compiles and plans all that the capture needs. Then one of two graphs goes on:
//!
//! - For a count of steps, the graph has several of them, and is launched as often as it fits. The host
//!   takes the last ones, into new buffers.
//! - For a condition, the graph is `while more { step; if more { step } }`. It has a second set of homes for
//!   the state in between, and the step's number tells in which set it has ended.

mod homes;

use cuda_driver::{Graph, Stream};

use self::homes::{Homes, home_of};
use super::Cuda;
use super::buffer::bytes_mut;
use crate::ErrorKind;
use crate::backend::{Backend, Replay, Storage};
use crate::error::{Error, Result};
use crate::planner::Script;

/// A graph has about this many kernels. More would launch with fewer gaps, but take longer to record.
const LAUNCHES: usize = 16;
/// Kernels that write this much on average take so long that a graph would only cost memory.
const LONG_BYTES: usize = 256 << 20;

pub(super) struct Steps {
    /// How many the graph has, or `None` if it repeats them until the script's last part is false.
    count: Option<usize>,
    /// The homes of the parts as the graph starts, and after an odd number of steps under a condition.
    sets: [Vec<usize>; 2],
    recorded: Option<(Homes, Graph)>,
}

impl Steps {
    pub(super) fn new(script: &Script, stops: bool) -> Option<Self> {
        let launches = script.launches().max(1);
        if script.written_bytes() / launches >= LONG_BYTES {
            return None;
        }
        let parts = script.parts().len();
        let mut homes = parts;
        let between = (0..parts).map(|part| {
            let stays = !script.is_read(part) || script.lineage(part).last() == Some(&part);
            if stays || !stops {
                return part;
            }
            homes += 1;
            homes - 1
        });
        Some(Self {
            count: (!stops).then(|| LAUNCHES.div_ceil(launches).next_multiple_of(2)),
            sets: [(0..parts).collect(), between.collect()],
            recorded: None,
        })
    }

    fn homes(&self, cuda: &Cuda, script: &Script) -> Result<Homes> {
        let sizes = script.parts().iter().copied();
        let spares = (sizes.clone().zip(&self.sets[1])).filter(|&(_, &home)| home >= sizes.len());
        Homes::new(cuda, sizes.clone().chain(spares.map(|(size, _)| size)))
    }

    fn record(&self, cuda: &Cuda, script: &Script, homes: &mut Homes) -> Result<Graph> {
        let steps = |homes: &mut Homes, stream: &Stream, count, [from, to]: [usize; 2]| {
            let state = homes.take(&self.sets[from]);
            match homes.advance(
                &cuda.on_stream(stream),
                script,
                state,
                (count, &self.sets[to]),
            )? {
                true => Ok(()),
                false => Err(Error::new(
                    ErrorKind::Unsupported,
                    "a fixed buffer was replaced",
                )),
            }
        };
        if let Some(count) = self.count {
            return cuda
                .stream
                .capture(|stream| steps(homes, stream, count, [0, 0]));
        }
        // No step reads it, so both sets have the one home for it.
        let more = script.parts().len() - 1;
        cuda.stream.capture(|stream| {
            stream.run_while(stream.condition_from(homes.memory(more))?, |body, again| {
                steps(homes, body, 1, [0, 1])?;
                let second = body.condition_from(homes.memory(more))?;
                body.run_if(second, |body| steps(homes, body, 1, [1, 0]))?;
                Ok(body.set_condition(again, homes.memory(more))?)
            })
        })
    }

    /// Runs the graph that has a condition. Returns the set of homes in which it ends, and the steps that it
    /// has taken with the one before it, which was number `first`.
    fn run_to_end(
        &self,
        cuda: &Cuda,
        (homes, graph): (&mut Homes, &Graph),
        first: &Storage,
    ) -> Result<(usize, usize)> {
        let [even, odd] = self.sets.each_ref().map(|set| set[set.len() - 3]);
        cuda.stream.fill(bytes_mut(homes.get_mut(odd)), 0)?;
        graph.launch(&cuda.stream)?;
        let read = |storage: &Storage| {
            let mut number = [0u64];
            cuda.download(storage, bytemuck::cast_slice_mut(&mut number))?;
            Ok::<_, Error>(number[0] as usize)
        };
        let (even, odd) = (read(homes.get(even))?, read(homes.get(odd))?);
        Ok((usize::from(odd > even), even.max(odd) - read(first)?))
    }
}

impl Replay for Steps {
    fn fewest(&self) -> usize {
        match (self.count, &self.recorded) {
            (Some(count), Some(_)) => count + 2,
            (Some(count), None) => 2 * count + 2,
            (None, _) => 4,
        }
    }

    fn run(
        &mut self,
        backend: &dyn Backend,
        script: &Script,
        state: &[Storage],
        most: usize,
    ) -> Result<Option<(Vec<Storage>, usize)>> {
        let cuda: &Cuda = (backend as &dyn std::any::Any)
            .downcast_ref()
            .expect("its own back end");
        let (homes, graph) = self.recorded.take().unzip();
        let started = homes
            .map_or_else(|| self.homes(cuda, script), Ok)
            .and_then(|mut homes| {
                let arrived = homes.advance(cuda, script, state.to_vec(), (1, &self.sets[0]))?;
                Ok(arrived.then_some(homes))
            });
        let mut homes = match started {
            Ok(Some(homes)) => homes,
            Err(error) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
            _ => return Ok(None),
        };
        // A routine may need the host, or the driver may be too old for a condition. The host then repeats
        // the step, and meets any failure that is the step's own.
        let graph = graph.map_or_else(|| self.record(cuda, script, &mut homes), Ok);
        let Ok(graph) = graph else {
            return Ok(None);
        };
        let (set, taken) = match self.count {
            Some(count) => {
                let launches = (most - 2) / count;
                (0..launches).try_for_each(|_| graph.launch(&cuda.stream))?;
                (0, 1 + launches * count)
            }
            None => self.run_to_end(cuda, (&mut homes, &graph), &state[state.len() - 3])?,
        };
        let state = self.sets[set].iter().map(|&home| homes.get(home).clone());
        let state = state.collect();
        self.recorded = Some((homes, graph));
        Ok(Some((state, taken)))
    }

    fn holds(&self, storage: &Storage) -> bool {
        home_of(storage).is_some()
    }

    fn is_recorded(&self) -> bool {
        self.recorded.is_some()
    }
}
