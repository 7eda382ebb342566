//! Everything that a graph reads and writes.

use std::collections::BTreeMap;

use super::Nodes;
use crate::Access;
use crate::order::{Resource, Span};

/// For each resource, which it keeps alive, one span that is read and one that is written.
#[derive(Clone, Default)]
pub(crate) struct Footprint(BTreeMap<(usize, bool), (Resource, Span)>);

impl Footprint {
    pub(super) fn of(nodes: &Nodes) -> Self {
        let mut footprint = Self::default();
        for node in &nodes.list {
            node.accesses().for_each(|access| footprint.add(&access));
        }
        footprint
    }

    pub(crate) fn add(&mut self, access: &Access<'_>) {
        if access.span.start != access.span.end {
            self.0
                .entry((access.resource.id(), access.writes))
                .and_modify(|(_, span)| *span = span.hull(access.span))
                .or_insert_with(|| (access.resource.clone(), access.span));
        }
    }

    pub(super) fn writes(&self, resource: &Resource) -> bool {
        self.0.contains_key(&(resource.id(), true))
    }

    /// How many handles of `resource` it has.
    pub(super) fn handles_of(&self, resource: &Resource) -> usize {
        let id = resource.id();
        self.0.range((id, false)..=(id, true)).count()
    }

    pub(crate) fn accesses(&self) -> impl Iterator<Item = Access<'_>> {
        self.0
            .iter()
            .map(|(&(_, writes), (resource, span))| Access {
                resource,
                span: *span,
                writes,
            })
    }
}
