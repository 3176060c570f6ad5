//! Links that go down and come up by themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use mad_osal::{Instant, Now};
use mad_topology::End;

use crate::hardware::PortId;
use crate::{Fabric, FabricError};

/// Each cable that flaps, by the lower of its ports' ids.
#[derive(Debug, Default)]
pub(crate) struct Flaps {
    /// Its period, and when it next changes.
    pub(crate) cables: BTreeMap<PortId, (Duration, Instant)>,
    by_time: BTreeSet<(Instant, PortId)>,
}

impl Flaps {
    #[inline]
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.by_time.first().map(|&(due, _)| due)
    }

    fn plan(&mut self, id: PortId, period: Option<Duration>, now: Now) {
        if let Some((_, due)) = self.cables.remove(&id) {
            self.by_time.remove(&(due, id));
        }
        if let Some(period) = period {
            let due = now.deadline((period / 2).max(Duration::from_micros(1)));
            self.cables.insert(id, (period, due));
            self.by_time.insert((due, id));
        }
    }
}

impl Fabric {
    /// Takes the link at `end` down now, and has it spend half of each `period` down and half up.
    /// `None` leaves it up.
    pub fn set_flapping(&mut self, end: End, period: Option<Duration>) -> Result<(), FabricError> {
        let [a, b] = self.cable_at(end)?;
        self.flaps.plan(a.min(b), period, self.now);
        self.set_flapped(a, period.is_some());
        Ok(())
    }

    /// Changes each link that is due once, however long it has waited.
    pub(crate) fn flap(&mut self, now: Now) {
        while let Some(&(due, id)) = self.flaps.by_time.first()
            && now.has_reached(due)
        {
            self.flaps
                .plan(id, Some(self.flaps.cables[&id].0), self.now);
            self.set_flapped(id, !self.hardware[id].is_flapped);
        }
    }

    fn set_flapped(&mut self, a: PortId, is_flapped: bool) {
        if let Some(b) = self.hardware[a].peer
            && self.hardware[a].is_flapped != is_flapped
        {
            self.hardware[a].is_flapped = is_flapped;
            self.hardware[b].is_flapped = is_flapped;
            self.retrain(a);
        }
    }
}
