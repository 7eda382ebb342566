//! What is known of one row: the unit of `results.json`, and of messages from child processes.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

/// The contender that targets are about.
pub(crate) const OURS: &str = "ours";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub(crate) id: String,
    pub(crate) seconds: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) bytes: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) targets: Vec<TargetRatio>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) figures: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) errors: Vec<String>,
    /// Whether its times are the geometric means of its cases'.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_mean: bool,
}

impl Record {
    pub(crate) fn failed(id: &str, error: impl fmt::Display) -> Self {
        Self {
            id: id.into(),
            errors: vec![error.to_string()],
            ..Self::default()
        }
    }

    /// Joins the record with the same id, or the end of the list.
    pub(crate) fn merge_into(self, records: &mut Vec<Self>) {
        match records.iter_mut().find(|record| record.id == self.id) {
            Some(record) => {
                record.seconds.extend(self.seconds);
                record.errors.extend(self.errors);
            }
            None => records.push(self),
        }
    }
}

/// A ratio that `ours` should reach against one peer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TargetRatio {
    kind: Kind,
    limit: f64,
    peer: String,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    TimeAtMost,
    SpeedAtLeast,
}

impl TargetRatio {
    /// `ours` takes at most `limit` times as long as `peer`.
    pub fn time_at_most(limit: f64, peer: &str) -> Self {
        Self {
            kind: Kind::TimeAtMost,
            limit,
            peer: peer.into(),
        }
    }

    /// `ours` is at least `limit` times as fast as `peer`. A share of the copy rate is
    /// `speed_at_least(0.95, "copy")`.
    pub fn speed_at_least(limit: f64, peer: &str) -> Self {
        Self {
            kind: Kind::SpeedAtLeast,
            limit,
            peer: peer.into(),
        }
    }

    /// The measured ratio and whether it meets the target, if both sides were measured.
    pub(crate) fn judge(&self, record: &Record) -> Option<(f64, bool)> {
        let (ours, peer) = (record.seconds.get(OURS)?, record.seconds.get(&self.peer)?);
        Some(match self.kind {
            Kind::TimeAtMost => (ours / peer, ours / peer <= self.limit),
            Kind::SpeedAtLeast => (peer / ours, peer / ours >= self.limit),
        })
    }
}

impl fmt::Display for TargetRatio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = match self.kind {
            Kind::TimeAtMost => "time <=",
            Kind::SpeedAtLeast => "speed >=",
        };
        write!(f, "{bound} {} x {}", self.limit, self.peer)
    }
}
