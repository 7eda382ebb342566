//! The table and `results.json`.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use crate::{
    Result,
    record::{OURS, Record},
    row::is_within,
};

pub(crate) struct Report {
    suite: &'static str,
    path: PathBuf,
    pub(crate) machine: String,
    records: Vec<Record>,
}

impl Report {
    pub(crate) fn new(suite: &'static str, path: PathBuf) -> Self {
        Self {
            suite,
            path,
            machine: String::new(),
            records: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, record: Record) {
        record.merge_into(&mut self.records);
        for index in 0..self.records.len() {
            if self.records[index].is_mean {
                self.records[index].seconds = self.means(&self.records[index].id);
            }
        }
    }

    /// The geometric mean time of each contender that has one in every case of a row.
    fn means(&self, id: &str) -> BTreeMap<String, f64> {
        let cases = (self.records.iter()).filter(|case| !case.is_mean && is_within(&case.id, id));
        let cases: Vec<_> = cases.map(|case| &case.seconds).collect();
        let mean = |name: &String| {
            let logarithms = cases.iter().map(|case| Some(case.get(name)?.ln()));
            let sum: Option<f64> = logarithms.sum();
            Some((name.clone(), (sum? / cases.len() as f64).exp()))
        };
        let names = cases.first().into_iter().flat_map(|case| case.keys());
        names.filter_map(mean).collect()
    }

    pub(crate) fn measured_ids(&self) -> impl Iterator<Item = &str> {
        self.records
            .iter()
            .filter(|record| !record.seconds.is_empty())
            .map(|record| record.id.as_str())
    }

    /// Whether the filter item `item` led to a measurement or an error.
    pub(crate) fn mentions(&self, item: &str) -> bool {
        self.records
            .iter()
            .any(|record| is_within(&record.id, item) || is_within(item, &record.id))
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.records.iter().any(|record| !record.errors.is_empty())
    }

    pub(crate) fn save(&self) -> Result {
        let json = serde_json::json!({ self.suite: self.machine, "rows": self.records });
        crate::output::replace(&self.path, &format!("{json:#}\n"))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .records
            .iter()
            .map(|record| record.id.len())
            .max()
            .unwrap_or(0)
            .max(3);
        let (mut met, mut short, mut unjudged) = (0, 0, 0);
        writeln!(
            f,
            "{}\n{:width$}  {:>9}  {:>6}  peers",
            self.machine, "row", OURS, "GB/s"
        )?;
        for record in &self.records {
            let ours = record.seconds.get(OURS).copied();
            let rate = ours
                .zip(record.bytes)
                .map(|(seconds, bytes)| format!("{:.1}", bytes as f64 / seconds / 1e9));
            let peers = record.seconds.iter().filter(|(name, _)| *name != OURS);
            let peers: Vec<_> = peers
                .map(|(name, seconds)| format!("{name} {}", time(*seconds)))
                .collect();
            let (ours, rate) = (ours.map(time).unwrap_or_default(), rate.unwrap_or_default());
            writeln!(
                f,
                "{:width$}  {ours:>9}  {rate:>6}  {}",
                record.id,
                peers.join(", ")
            )?;
            for target in &record.targets {
                let (count, verdict) = match target.judge(record) {
                    Some((ratio, true)) => (&mut met, format!("met, {ratio:.3}")),
                    Some((ratio, false)) => (&mut short, format!("SHORT, {ratio:.3}")),
                    None => (&mut unjudged, "the peer was not measured".into()),
                };
                *count += 1;
                writeln!(f, "    {target}: {verdict}")?;
            }
            for (name, value) in &record.figures {
                writeln!(f, "    {name}: {value}")?;
            }
            for error in &record.errors {
                writeln!(f, "    FAILED: {error}")?;
            }
        }
        let failed = self
            .records
            .iter()
            .filter(|record| !record.errors.is_empty())
            .count();
        writeln!(
            f,
            "targets: {met} met, {short} short, {unjudged} not measured; rows with errors: {failed}"
        )
    }
}

pub(crate) fn time(seconds: f64) -> String {
    let (value, unit) = match seconds {
        1.0.. => (seconds, "s"),
        1e-3.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "µs"),
    };
    let decimals = match value {
        100.0.. => 1,
        10.0.. => 2,
        _ => 3,
    };
    format!("{value:.decimals$} {unit}")
}
