//! Firmware that stands in for a node of the simulated fabric.

use std::os::fd::AsFd;
use std::time::Duration;

use mad_core::link::{Link, Received, SendToken, TransmitError};
use mad_core::wire::Packet;
use mad_osal::{Instant, Now, Osal, earliest};
use mad_umad_engine::{Error, PortId, Ports};
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

use super::{Network, invalid};

/// The most packets that cross a line in each direction in one poll.
const BUDGET: usize = 64;
/// When to offer a packet again to a line that was busy.
const BUSY_PAUSE: Duration = Duration::from_millis(1);

/// The line to a board. Its descriptor is readable when packets have come.
pub trait Line: Link + AsFd + Send {
    /// Whether the far end has gone for good.
    fn is_closed(&self) -> bool;
}

pub(super) struct Board {
    pub(super) port: PortId,
    line: Box<dyn Line>,
    /// A packet for the board, which waits for room on the line.
    unsent: Option<Packet>,
    /// When the two links next have work, as the last poll left them.
    due: Option<Instant>,
}

impl<O: Osal> Network<O> {
    /// Has what is at the end of `line` be an adapter of the simulated fabric. Its packets meet the
    /// faults and the capture, as a program's do. Call it before the network is served.
    pub fn add_board(&mut self, node: &str, line: Box<dyn Line>) -> Result<(), Error> {
        let port = self.find(Some(node))?;
        self.attach(port)?;
        let end = super::simulated::end_of(port);
        self.fabric()?.attach_board(end).map_err(invalid)?;
        let lines = match &mut self.lines {
            Some(lines) => lines,
            none => none.insert(epoll::create(CreateFlags::CLOEXEC)?),
        };
        epoll::add(lines, line.as_fd(), EventData::new_u64(0), EventFlags::IN)?;
        self.boards.push(Board {
            port,
            line,
            unsent: None,
            due: None,
        });
        Ok(())
    }

    pub(super) fn poll_boards(&mut self) {
        let (mut boards, now) = (std::mem::take(&mut self.boards), self.now);
        for board in &mut boards {
            self.with_link(board.port, &mut |cable| board.pass_on(cable, now));
            if let Some(lines) = self.lines.as_ref().filter(|_| board.line.is_closed()) {
                // It would end every wait at once. It may have been taken out before.
                let _ = epoll::delete(lines, board.line.as_fd());
            }
        }
        self.boards = boards;
    }

    /// Programs may have sent packets to a board since it was polled.
    pub(super) fn boards_deadline(&mut self) -> Option<Instant> {
        let (mut soonest, now) = (None, self.now);
        for index in 0..self.boards.len() {
            let Board { port, due, .. } = self.boards[index];
            soonest = earliest(soonest, due);
            if self.boards[index].unsent.is_none() {
                self.with_link(port, &mut |cable| {
                    soonest = earliest(soonest, cable.deadline(now))
                });
            }
        }
        soonest
    }
}

impl Board {
    fn pass_on(&mut self, cable: &mut dyn Link, now: Now) {
        let mut packet = Packet::EMPTY;
        for _ in 0..BUDGET {
            match self.line.receive(now, &mut packet) {
                // What the fabric cannot take is lost, as on a real cable.
                Some(Received::Packet) => drop(cable.transmit(now, &packet, SendToken::UNTRACKED)),
                Some(_) => {}
                None => break,
            }
        }
        for _ in 0..BUDGET {
            match self.unsent.take().map(|unsent| packet = unsent) {
                Some(()) => {}
                None => match cable.receive(now, &mut packet) {
                    Some(Received::Packet) => {}
                    Some(_) => continue,
                    None => break,
                },
            }
            if self.line.transmit(now, &packet, SendToken::UNTRACKED) == Err(TransmitError::Busy) {
                self.unsent = Some(packet);
                break;
            }
        }
        let retry = self.unsent.as_ref().map(|_| now.deadline(BUSY_PAUSE));
        self.due = earliest(retry, self.line.deadline(now));
    }
}
