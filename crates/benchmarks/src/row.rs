//! What a row's function uses to describe its contenders.

use std::{
    env, fmt, fs,
    hint::black_box,
    io::{self, Write},
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use crate::{
    Result, TargetRatio,
    measure::{self, Contender},
    record::Record,
    supervisor::Message,
};

/// The folder, among the results, of what the Python peers are given.
pub(crate) const SHARED: &str = "shared";

/// Handed to each row's function.
#[derive(Debug)]
pub struct Bench<'a> {
    pub(crate) id: &'a str,
    pub(crate) filter: &'a [String],
    pub(crate) out: &'a Path,
    pub(crate) time: Duration,
    pub(crate) child_argument: Option<&'a str>,
}

impl Bench<'_> {
    /// Starts the row that has this function's id.
    pub fn row(&self) -> Row<'_> {
        self.row_with_id(self.id.into())
    }

    /// Starts the row `<id>/<case>`.
    pub fn case(&self, case: &str) -> Row<'_> {
        self.row_with_id(format!("{}/{case}", self.id))
    }

    /// Whether the filter selects this case. [`Row::measure`] checks that too; asking first saves
    /// a costly set-up.
    pub fn wants(&self, case: &str) -> bool {
        self.selects(&format!("{}/{case}", self.id))
    }

    /// A command that calls this row's function in a new process, where
    /// [`child_argument`](Self::child_argument) returns `argument`.
    ///
    /// # Errors
    /// If the running program's path is unknown.
    pub fn child_command(&self, argument: &str) -> Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.args(["--bench", self.id, &format!("--child={argument}")]);
        Ok(command)
    }

    /// The time that a [child](Self::child_command) gives to [`answer`](Self::answer). It keeps its
    /// compiled kernels in the folder `caches`, as does the driver.
    ///
    /// # Errors
    /// If it gives none.
    pub fn time_child(&self, argument: &str, caches: &Path) -> Result<Duration> {
        let output = self
            .child_command(argument)?
            .env_remove("MANAGED_CUDA_CACHE")
            .env("MANAGED_CUDA_CACHE_DIR", caches.join("ours"))
            .env("CUDA_CACHE_PATH", caches.join("driver"))
            .output()?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        match (stdout.lines()).find_map(|line| line.strip_prefix("nanoseconds ")) {
            Some(nanoseconds) => Ok(Duration::from_nanos(nanoseconds.parse()?)),
            None => Err(format!("{argument} failed: {output:?}").into()),
        }
    }

    /// Gives a child's time to [`time_child`](Self::time_child).
    ///
    /// # Errors
    /// If the parent has gone.
    pub fn answer(elapsed: Duration) -> Result {
        Ok(writeln!(
            io::stdout(),
            "nanoseconds {}",
            elapsed.as_nanos()
        )?)
    }

    /// Leaves the result of a case for its Python peers, which compare theirs with it.
    ///
    /// # Errors
    /// If a value is not finite, or the file cannot be written.
    pub fn share(&self, case: &str, values: &[f32]) -> Result {
        if let Some(value) = values.iter().find(|value| !value.is_finite()) {
            return Err(format!("it holds {value}").into());
        }
        let folder = self.out.join(SHARED).join(self.id);
        fs::create_dir_all(&folder)?;
        let exact = Vec::from_iter(values.iter().copied().map(f64::from));
        let json = serde_json::to_vec(&exact)?;
        Ok(fs::write(folder.join(format!("{case}.json")), json)?)
    }

    /// The argument given to [`child_command`](Self::child_command), in the process that it started.
    pub fn child_argument(&self) -> Option<&str> {
        self.child_argument
    }

    fn selects(&self, id: &str) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|item| is_within(id, item))
    }

    fn row_with_id(&self, id: String) -> Row<'_> {
        Row {
            bench: self,
            record: Record {
                id,
                ..Record::default()
            },
            operations: 1,
            contenders: Vec::new(),
        }
    }
}

/// Whether `id` is `group` or one of its cases.
pub(crate) fn is_within(id: &str, group: &str) -> bool {
    id.strip_prefix(group)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// One job and those who do it.
#[must_use = "a row does nothing until `measure` is called"]
pub struct Row<'a> {
    bench: &'a Bench<'a>,
    record: Record,
    operations: u32,
    contenders: Vec<Contender<'a>>,
}

impl<'a> Row<'a> {
    /// Adds a target. Its peer may be a Python one.
    pub fn target(mut self, target: TargetRatio) -> Self {
        self.record.targets.push(target);
        self
    }

    /// The bytes that one operation moves, so that the table shows a rate.
    pub fn bytes(mut self, bytes: usize) -> Self {
        self.record.bytes = Some(bytes);
        self
    }

    /// Says that each call of a contender does the job `count` times. Times are per operation.
    pub fn operations(mut self, count: u32) -> Self {
        self.operations = count;
        self
    }

    /// Reports a further measurement, such as a latency percentile. Put the unit in its name.
    pub fn figure(mut self, name: &str, value: f64) -> Self {
        self.record.figures.insert(name.into(), value);
        self
    }

    /// Adds a contender. `work` is timed, and must end with its synchronise; dropping what it returns
    /// is not timed. `check` sees the state and the result after the first call.
    pub fn contender<S: 'a, T>(
        self,
        name: &str,
        mut state: S,
        mut work: impl FnMut(&mut S) -> Result<T> + 'a,
        check: impl FnOnce(&mut S, T) -> Result + 'a,
    ) -> Self {
        let mut check = Some(check);
        self.self_timed(name, move || {
            let start = Instant::now();
            let result = black_box(work(&mut state))?;
            let elapsed = start.elapsed();
            if let Some(check) = check.take() {
                check(&mut state, result).map_err(|error| format!("wrong result: {error}"))?;
            }
            Ok(elapsed)
        })
    }

    /// Adds a contender that takes its own time and checks its own result.
    pub fn self_timed(mut self, name: &str, work: impl FnMut() -> Result<Duration> + 'a) -> Self {
        self.contenders.push(Contender::new(name, Box::new(work)));
        self
    }

    /// Reports the medians of times that the caller took, for a job whose set-up takes so much longer
    /// than itself that it cannot be sampled for a set time.
    ///
    /// # Errors
    /// If a contender has no times.
    pub fn report(mut self, times: impl IntoIterator<Item = (&'a str, Vec<Duration>)>) -> Result {
        for (name, mut times) in times {
            times.sort_unstable();
            let median = times
                .get(times.len() / 2)
                .ok_or("a contender has no times")?;
            self.record
                .seconds
                .insert(name.into(), median.as_secs_f64());
        }
        Message::Row(self.record).send()
    }

    /// Reports the geometric means of the row's cases, if all of those are selected.
    ///
    /// # Errors
    /// If the report cannot be sent.
    pub fn report_mean_of_cases(mut self) -> Result {
        if !self.bench.selects(&self.record.id) {
            return Ok(());
        }
        self.record.is_mean = true;
        Message::Row(self.record).send()
    }

    /// Measures the contenders and reports the row.
    ///
    /// # Errors
    /// If a contender or its check fails, or none is named `ours`.
    pub fn measure(self) -> Result {
        let Self {
            bench,
            mut record,
            operations,
            mut contenders,
        } = self;
        if !bench.selects(&record.id) {
            return Ok(());
        }
        measure::sample(&record.id, &mut contenders, bench.time, bench.out)
            .map_err(|error| format!("{}: {error}", record.id))?;
        record.seconds = contenders
            .iter()
            .map(|one| (one.name.clone(), one.median() / f64::from(operations)))
            .collect();
        Message::Row(record).send()
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Row")
            .field("record", &self.record)
            .finish_non_exhaustive()
    }
}
