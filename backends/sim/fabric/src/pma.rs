//! The performance management agent (PMA), which reads and resets port counters.

use mad_core::attr::ClassPortInfo;
use mad_core::link::Verdict;
use mad_core::perf::{CLASS_VERSION, Features, PortCounters};
use mad_core::wire::{AttributeId, Class, Mad, Method, PortNumber, Status};
use mad_osal::Now;

use crate::build::RESPONSE_TIME;
use crate::delivery::expects_answer;
use crate::hardware::{Hardware, PortId};

impl Hardware {
    pub(crate) fn serve_performance(&mut self, at: PortId, mad: &mut Mad, now: Now) -> Verdict {
        if mad.class() != Class::PERFORMANCE || !expects_answer(mad) {
            return Verdict::NotMine;
        }
        let status = if mad.class_version() != CLASS_VERSION {
            Status::BAD_VERSION
        } else if let Some(counters) = PortCounters::of(mad) {
            self.serve_counters(at, counters, mad, now)
        } else if (mad.attribute_id(), mad.method()) == (AttributeId::CLASS_PORT_INFO, Method::GET)
        {
            let mut info = ClassPortInfo::new(CLASS_VERSION, RESPONSE_TIME);
            (Features::all() - Features::EXTENDED_TOTALS).write_to(&mut info);
            info.write_to(mad);
            Status::OK
        } else {
            Status::UNSUPPORTED
        };
        mad.make_response(status);
        Verdict::Reply
    }

    fn serve_counters(
        &mut self,
        at: PortId,
        mut counters: PortCounters,
        mad: &mut Mad,
        now: Now,
    ) -> Status {
        let Some(ports) = self.selected_ports(at, counters.port()) else {
            return Status::INVALID_FIELD;
        };
        let (layout, is_set) = (counters.layout(), mad.method() == Method::SET);
        counters.fill(|counter, is_selected| {
            ports.iter().fold(0, |sum: u64, &id| {
                if is_set && is_selected {
                    self[id].counters.set(counter, layout, 0, now);
                }
                sum.saturating_add(self[id].counters.read(counter, layout, now))
            })
        });
        counters.write_to(mad);
        Status::OK
    }

    /// A port that has not been made has counted nothing.
    fn selected_ports(&self, at: PortId, select: PortNumber) -> Option<Vec<PortId>> {
        let own = self[at].end;
        let end = match select {
            PortCounters::ALL_PORTS => {
                let ports = self.ports_of(own.node);
                return Some(ports.filter(|&id| self[id].end.port.0 != 0).collect());
            }
            PortNumber(0) => own,
            PortNumber(number) => own.node.port(number),
        };
        self.has(end).then(|| Vec::from_iter(self.find(end)))
    }
}
