//! The command line of a benchmark binary, and the order in which it does things.

use std::{
    env,
    fs::{self, File},
    panic,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    time::{Duration, Instant},
};

use clap::Parser;

use crate::{
    Bench, Result,
    record::Record,
    report::Report,
    row::{SHARED, is_within},
    supervisor::{Message, supervise},
};

/// Measures one row, or the cases of one.
pub type RowFunction = fn(&Bench<'_>) -> Result;

/// A benchmark binary.
#[derive(Debug)]
pub struct Suite {
    /// `gpu` or `cpu`: the key for the machine in `results.json`, and the prefix of the peers' files.
    pub name: &'static str,
    /// Names the hardware, or says why it is absent.
    pub machine: fn() -> Result<String>,
    /// The ids, without cases, and the functions that measure them.
    pub rows: &'static [(&'static str, RowFunction)],
}

/// Measures managed-cuda beside its peers, prints a table and writes results.json.
#[derive(Debug, Parser)]
struct Options {
    /// Row ids, separated by commas: `fft` is all its cases, `fft/r2c` one [default: every row]
    #[arg(value_delimiter = ',')]
    filter: Vec<String>,
    /// The folder for results.json, log.txt and criterion's data [default: target/benchmarks/SUITE]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Milliseconds for each contender
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..))]
    time: u64,
    /// Seconds after which a silent row counts as hung
    #[arg(long, default_value_t = 90)]
    timeout: u64,
    /// Python peers to leave out, such as `torch,cupy`; `python` is all of them
    #[arg(long, value_delimiter = ',', value_name = "PEERS")]
    skip: Vec<String>,
    /// The Python interpreter for the peers
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// The folder of the Python peers
    #[arg(long, value_name = "DIR", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/peers"))]
    peers: PathBuf,
    /// Fail, rather than skip, where there is no GPU
    #[arg(long)]
    require_gpu: bool,
    /// Print the row ids
    #[arg(long)]
    list: bool,
    /// `cargo bench` passes this, and `cargo test --benches` does not.
    #[arg(long, hide = true)]
    bench: bool,
    /// Measure in this process, beginning at this index of the selected rows.
    #[arg(long, hide = true)]
    worker: Option<usize>,
    #[arg(long, hide = true)]
    child: Option<String>,
}

impl Suite {
    /// Does what the command line asks. A short target is reported, but only an error fails the run.
    pub fn main(&self) -> ExitCode {
        self.run(&Options::parse()).unwrap_or_else(|error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        })
    }

    fn run(&self, options: &Options) -> Result<ExitCode> {
        if options.list || !options.bench {
            self.rows
                .iter()
                .for_each(|(id, _)| println!("{id}: benchmark"));
            return Ok(ExitCode::SUCCESS);
        }
        let rows = self.select(&options.filter)?;
        let out = match &options.out {
            Some(out) => out.clone(),
            None => Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("../../target/benchmarks")
                .join(self.name),
        };
        let bench = |id| Bench {
            id,
            filter: &options.filter,
            out: &out,
            time: Duration::from_millis(options.time),
            child_argument: options.child.as_deref(),
        };
        if options.child.is_some() {
            rows.iter()
                .try_for_each(|(id, function)| function(&bench(id)))?;
        } else if let Some(first) = options.worker {
            self.work(
                rows[first..]
                    .iter()
                    .map(|(id, function)| (bench(id), *function)),
            )?;
        } else {
            return self.coordinate(options, rows.len(), &out);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn select(&self, filter: &[String]) -> Result<Vec<(&'static str, RowFunction)>> {
        if let Some(item) = filter
            .iter()
            .find(|item| !self.rows.iter().any(|(id, _)| is_within(item, id)))
        {
            let ids: Vec<_> = self.rows.iter().map(|(id, _)| *id).collect();
            return Err(format!(
                "no {} row is named `{item}`; the rows are {}",
                self.name,
                ids.join(", ")
            )
            .into());
        }
        let selected = |id| filter.is_empty() || filter.iter().any(|item| is_within(item, id));
        Ok(self
            .rows
            .iter()
            .copied()
            .filter(|(id, _)| selected(id))
            .collect())
    }

    /// Measures rows until one fails, since a device fault would fail all later ones too.
    fn work<'a>(&self, rows: impl Iterator<Item = (Bench<'a>, RowFunction)>) -> Result {
        match (self.machine)() {
            Ok(name) => Message::Machine(name).send()?,
            Err(error) => return Message::Unavailable(error.to_string()).send(),
        }
        for (bench, function) in rows {
            Message::Started(bench.id.into()).send()?;
            let outcome = panic::catch_unwind(|| function(&bench));
            if let Err(error) = outcome.unwrap_or_else(|_| Err("it panicked; see log.txt".into())) {
                return Message::Row(Record::failed(bench.id, error)).send();
            }
        }
        Ok(())
    }

    fn coordinate(&self, options: &Options, row_count: usize, out: &Path) -> Result<ExitCode> {
        fs::create_dir_all(out)
            .map_err(|error| format!("cannot create {}: {error}", out.display()))?;
        let mut run = Run {
            options,
            log: File::create(out.join("log.txt"))?,
            report: Report::new(self.name, out.join("results.json")),
            unavailable: None,
            start: Instant::now(),
        };
        let mut started = 0;
        while started < row_count {
            let mut worker = Command::new(env::current_exe()?);
            worker
                .arg(format!("--worker={started}"))
                .args(env::args_os().skip(1));
            started += run.follow(&mut worker)?;
            match &run.unavailable {
                Some(reason) if options.require_gpu => return Err(reason.clone().into()),
                Some(reason) => {
                    println!("skipped the {} benchmarks: {reason}", self.name);
                    return Ok(ExitCode::SUCCESS);
                }
                None => {}
            }
        }
        let measured = run.report.measured_ids().next().is_some();
        if measured && !options.skip.iter().any(|peer| peer == "python") {
            let mut python = Command::new(&options.python);
            python
                .env("BENCHMARKS_SHARED", out.join(SHARED))
                .arg("-B")
                .arg(options.peers.join("measure.py"))
                .arg(self.name)
                .args(run.report.measured_ids());
            python
                .arg(format!("--skip={}", options.skip.join(",")))
                .arg(format!("--time={}", options.time));
            if let Err(error) = run.follow(&mut python) {
                run.report.add(Record::failed("python", error));
            }
        }
        for item in &options.filter {
            if !run.report.mentions(item) {
                run.report
                    .add(Record::failed(item, "there is no such case"));
            }
        }
        run.report.save()?;
        print!("\n{}", run.report);
        Ok(if run.report.has_errors() {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }
}

struct Run<'a> {
    options: &'a Options,
    log: File,
    report: Report,
    unavailable: Option<String>,
    start: Instant,
}

impl Run<'_> {
    /// Collects what one child reports, and returns how many rows it started. If it dies, the blame
    /// goes to the last of them.
    fn follow(&mut self, command: &mut Command) -> Result<usize> {
        let mut started = Vec::new();
        let patience = Duration::from_secs(self.options.timeout);
        let outcome = supervise(command, &self.log, patience, |message| match message {
            Message::Machine(name) => self.report.machine = name,
            Message::Unavailable(reason) => self.unavailable = Some(reason),
            Message::Started(id) => {
                println!("[{:5.1} s] {id}", self.start.elapsed().as_secs_f64());
                started.push(id);
            }
            Message::Row(record) => {
                self.report.add(record);
                // Saving as we go keeps the rows of an interrupted run. The last save reports errors.
                let _ = self.report.save();
            }
        });
        match (outcome, started.last()) {
            (Err(error), Some(id)) => self.report.add(Record::failed(id, error)),
            (outcome, _) => outcome?,
        }
        Ok(started.len())
    }
}
