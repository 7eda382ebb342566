//! Sampling a row's contenders in turns, with criterion setting the pace.

use std::{path::Path, time::Duration};

use criterion::{Criterion, SamplingMode};

use crate::{Result, record::OURS};

const SAMPLES: usize = 20;
/// A job that takes longer has only a few samples.
const SLOW_SECONDS: f64 = 1.0;
const SLOW_SAMPLES: usize = 4;
/// A peer too slow for a turn in every sample still has one in every fourth.
const LEAST_CALLS_PER_SAMPLE: f64 = 0.25;

pub(crate) struct Contender<'a> {
    pub(crate) name: String,
    work: Box<dyn FnMut() -> Result<Duration> + 'a>,
    /// Seconds per call in each round, warm-up included; `None` where it had no turn.
    rounds: Vec<Option<f64>>,
    /// Seconds per call in its latest turn.
    pace: f64,
    /// The fraction of a call that earlier rounds left over.
    credit: f64,
}

impl<'a> Contender<'a> {
    pub(crate) fn new(name: &str, work: Box<dyn FnMut() -> Result<Duration> + 'a>) -> Self {
        Self {
            name: name.into(),
            work,
            rounds: Vec::new(),
            pace: 0.0,
            credit: 0.0,
        }
    }

    fn call(&mut self, times: u64) -> Result<Duration> {
        let total: Result<Duration> = (0..times).map(|_| (self.work)()).sum();
        let total = total.map_err(|error| format!("{}: {error}", self.name))?;
        self.pace = (total.as_secs_f64() / times as f64).max(1e-9);
        Ok(total)
    }

    fn take_turn(&mut self, calls: f64) -> Result<Duration> {
        self.credit += calls.max(LEAST_CALLS_PER_SAMPLE);
        let times = self.credit as u64;
        self.credit -= times as f64;
        let total = if times == 0 {
            Duration::ZERO
        } else {
            self.call(times)?
        };
        self.rounds.push((times > 0).then_some(self.pace));
        Ok(total)
    }

    /// Seconds per call, over the rounds that followed the warm-up.
    pub(crate) fn median(&self) -> f64 {
        let mut samples: Vec<f64> = self
            .rounds
            .iter()
            .rev()
            .take(SAMPLES)
            .flatten()
            .copied()
            .collect();
        samples.sort_by(f64::total_cmp);
        samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2])
    }
}

/// Gives each contender about `time` in all.
pub(crate) fn sample(
    id: &str,
    contenders: &mut [Contender<'_>],
    time: Duration,
    out: &Path,
) -> Result {
    let ours = contenders
        .iter()
        .position(|contender| contender.name == OURS)
        .ok_or("no contender is named `ours`")?;
    for contender in &mut *contenders {
        // The first call compiles, fills pools and is checked. The second shows the real pace.
        contender.call(1)?;
        contender.call(1)?;
    }

    if contenders[ours].pace > SLOW_SECONDS {
        return (0..SLOW_SAMPLES).try_for_each(|_| round(contenders, ours, 1).map(drop));
    }

    let mut criterion = Criterion::default()
        .output_directory(&out.join("criterion"))
        .without_plots();
    let mut group = criterion.benchmark_group(id);
    group
        .sampling_mode(SamplingMode::Flat)
        .sample_size(SAMPLES)
        .nresamples(2000)
        .warm_up_time(time / 20)
        .measurement_time(time);
    let mut outcome = Ok(());
    group.bench_function(OURS, |bencher| {
        bencher.iter_custom(|calls| {
            if outcome.is_ok() {
                match round(contenders, ours, calls) {
                    Ok(elapsed) => return elapsed,
                    Err(error) => outcome = Err(error),
                }
            }
            // Criterion cannot be stopped, so after a failure it is let run out. Nothing is reported.
            time
        });
    });
    group.finish();
    outcome
}

/// Calls `ours` as often as criterion asks, and each peer for as long. Returns the time of `ours`.
fn round(contenders: &mut [Contender<'_>], ours: usize, calls: u64) -> Result<Duration> {
    let seconds = contenders[ours].pace * calls as f64;
    let mut order: Vec<usize> = (0..contenders.len()).collect();
    // Nobody always follows the same neighbour.
    if contenders[ours].rounds.len() % 2 == 1 {
        order[1..].reverse();
    }
    let mut elapsed = Duration::ZERO;
    for index in order {
        let contender = &mut contenders[index];
        if index == ours {
            elapsed = contender.take_turn(calls as f64)?;
        } else {
            // A peer within a quarter of our pace makes exactly our calls, for a like-for-like ratio.
            let share = seconds / contender.pace;
            let alike = (0.8..1.25).contains(&(share / calls as f64));
            contender.take_turn(if alike { calls as f64 } else { share })?;
        }
    }
    Ok(elapsed)
}
