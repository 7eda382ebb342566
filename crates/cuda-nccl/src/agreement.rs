//! The check that ranks are about to do the same thing.
//!
//! Two ranks each write down the part of their group that involves the other, in words that do not
//! depend on who writes, and compare the texts.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use cuda_driver::{Result, refuse};

use crate::deadline::Deadline;
use crate::link::Link;

/// A longer text is cut, and ends in a checksum. So it fits a socket's buffer, and two ranks can both write
/// before they read.
const LONGEST_TEXT: usize = 1000;

/// A text for each peer that is involved.
pub(crate) type Texts = Vec<(usize, String)>;

pub(crate) fn shortened(text: String) -> String {
    if text.len() <= LONGEST_TEXT {
        return text;
    }
    let checksum = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text);
    let start = &text[..text.floor_char_boundary(LONGEST_TEXT / 2)];
    format!("{start}... (checksum {checksum:x})")
}

/// Waits for each peer that is involved, and fails unless all have the same text.
pub(crate) fn agree(link: &Link, ours: &Texts, deadline: Deadline) -> Result<()> {
    for ((peer, ours), theirs) in ours.iter().zip(link.swap(ours, deadline)?) {
        if *ours != theirs {
            let rank = link.rank;
            refuse!("the ranks disagree: rank {rank} calls {ours}, but rank {peer} calls {theirs}");
        }
    }
    Ok(())
}

/// What one rank is about to do.
#[derive(Debug, Default)]
pub(crate) struct Intent {
    pub(crate) label: String,
    /// In order, such as `all_reduce (Sum) of 4 f32`.
    pub(crate) collectives: Vec<String>,
    /// By the ranks of sender and receiver, in order, such as `4 f32`.
    pub(crate) sends: BTreeMap<(usize, usize), Vec<String>>,
    /// Likewise.
    pub(crate) receives: BTreeMap<(usize, usize), Vec<String>>,
}

impl Intent {
    /// Empty if nothing involves `peer`.
    fn shared_with(&self, rank: usize, peer: usize) -> String {
        let mut steps = self.collectives.clone();
        let (low, high) = (rank.min(peer), rank.max(peer));
        for pair @ (from, to) in [(low, high), (high, low)] {
            let transfers = if from == rank {
                &self.sends
            } else {
                &self.receives
            };
            let transfers = transfers.get(&pair).into_iter().flatten();
            steps.extend(transfers.map(|what| format!("a transfer of {what} from {from} to {to}")));
        }
        match steps.join(", ") {
            steps if steps.is_empty() || self.label.is_empty() => steps,
            steps => format!("{} ({steps})", self.label),
        }
    }

    /// Checks the transfers of `rank` to itself, which needs no peer.
    pub(crate) fn check_own(&self, rank: usize) -> Result<()> {
        let [sent, received] = [&self.sends, &self.receives]
            .map(|transfers| transfers.get(&(rank, rank)).map_or(&[][..], Vec::as_slice));
        if sent != received {
            refuse!(
                "rank {rank} sends itself {sent:?}, but in the same group receives {received:?}"
            );
        }
        Ok(())
    }

    /// Captured work does not run yet, so it must not meet a peer's that does.
    pub(crate) fn texts(&self, link: &Link, is_captured: bool) -> Texts {
        let manner = if is_captured { " in a capture" } else { "" };
        ((0..link.size()).filter(|&peer| peer != link.rank))
            .map(|peer| (peer, self.shared_with(link.rank, peer)))
            .filter(|(_, text)| !text.is_empty())
            .map(|(peer, text)| (peer, shortened(text + manner)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::tests::{linked, soon};

    fn verdicts(size: usize, intend: impl Fn(usize, &mut Intent) + Sync) -> Vec<Option<String>> {
        linked(size, |link| {
            let mut intent = Intent::default();
            intend(link.rank, &mut intent);
            agree(&link, &intent.texts(&link, false), soon())
                .err()
                .map(|error| error.to_string())
        })
    }

    #[test]
    fn one_odd_rank_fails_a_collective_on_all() {
        let found = verdicts(3, |rank, intent| {
            intent
                .collectives
                .push(format!("all_gather of {} f32", 4 + rank / 2));
        });
        assert!(found.iter().all(Option::is_some));
        assert_eq!(
            found[0].as_deref().unwrap(),
            "the ranks disagree: rank 0 calls all_gather of 4 f32, but rank 2 calls all_gather of 5 f32"
        );
    }

    #[test]
    fn a_ring_agrees_and_waits_for_no_bystander() {
        let found = verdicts(4, |rank, intent| {
            if rank < 3 {
                intent
                    .sends
                    .insert((rank, (rank + 1) % 3), vec!["4 u8".into()]);
                intent
                    .receives
                    .insert(((rank + 2) % 3, rank), vec!["4 u8".into()]);
            }
        });
        assert_eq!(found, [None, None, None, None]);
    }

    #[test]
    fn two_senders_or_two_labels_disagree() {
        let senders = verdicts(2, |rank, intent| {
            intent.sends.insert((rank, 1 - rank), vec!["4 u8".into()]);
        });
        let labels = verdicts(2, |rank, intent| {
            intent.label = format!("step {rank}");
            intent.collectives.push("broadcast".into());
        });
        assert!(senders.iter().chain(&labels).all(Option::is_some));
    }

    #[test]
    fn a_huge_group_is_compared_to_its_end() {
        for (last, is_agreed) in [([4, 4], true), ([4, 5], false)] {
            let found = verdicts(2, |rank, intent| {
                intent.label = "é".repeat(4 << 20);
                intent.collectives.push(format!("{} u8", last[rank]));
            });
            assert!(found.iter().all(|error| error.is_none() == is_agreed));
        }
    }

    #[test]
    fn a_send_to_oneself_needs_its_receive() {
        let mut intent = Intent::default();
        intent.sends.insert((1, 1), vec!["4 u8".into()]);
        assert!(intent.check_own(1).is_err());
        intent.receives = intent.sends.clone();
        assert!(intent.check_own(1).is_ok());
    }
}
