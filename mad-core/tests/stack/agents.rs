//! Registering agents, their claims, and the storage that a stack is given.

use mad_core::wire::{Class, Method, Oui};
use mad_core::{
    AgentConfig, AgentId, AgentSlot, Claim, Config, DropReason, MethodMask, Outcome, RegisterError,
    Request, SendError, Slot, Stack, StorageError, UnknownAgent,
};

use crate::fixture::*;

#[test]
fn overlapping_claims_are_refused_and_others_are_not() {
    let mut host = Host::new();
    let owner = host.serve(vendor_claim(&[Method::GET, Method::SET]));
    let get = MethodMask::of(&[Method::GET]);
    let mut register = |claim| {
        let agent = host.stack.register(AgentConfig::server(claim))?;
        host.stack.unregister(agent).unwrap();
        Ok(())
    };
    let overlap = Err(RegisterError::Overlap(owner));
    assert_eq!(
        register(vendor_claim(&[Method::SEND, Method::SET])),
        overlap
    );
    assert_eq!(register(vendor_claim(&[Method::SEND])), Ok(()));
    assert_eq!(register(vendor_claim(&[])), Ok(()));
    assert_eq!(register(Claim::new(VENDOR, 2, get).oui(OUI)), Ok(()));
    assert_eq!(register(Claim::new(VENDOR, 1, get).oui(Oui(1))), Ok(()));
    assert_eq!(register(Claim::new(Class(0x31), 1, get).oui(OUI)), Ok(()));
}

#[test]
fn an_oui_counts_only_in_the_classes_that_have_one() {
    let mut host = Host::new();
    let claim = Claim::new(Class::PERFORMANCE, 1, MethodMask(2));
    let owner = host.serve(claim.oui(Oui(1)));
    let second = host.stack.register(AgentConfig::server(claim.oui(Oui(2))));
    assert_eq!(second, Err(RegisterError::Overlap(owner)));
}

#[test]
fn bad_claims_are_refused_with_their_cause() {
    let mut host = Host::new();
    let mut register = |class, oui| {
        let claim = Claim::new(Class(class), 1, MethodMask(2)).oui(Oui(oui));
        host.stack.register(AgentConfig::server(claim)).err()
    };
    for class in [0, 0x50, 0x80, 0x82] {
        assert_eq!(
            register(class, 1),
            Some(RegisterError::BadClass(Class(class)))
        );
    }
    assert_eq!(register(0x30, 0), Some(RegisterError::BadOui));
    assert_eq!(register(0x4f, 1 << 24), Some(RegisterError::BadOui));
    let rest = [0x01, 0x81, 0x2f, 0x03].map(|class| register(class, 0));
    assert_eq!(rest, [None, None, None, Some(RegisterError::Full)]);
}

#[test]
fn unregistering_ends_the_agents_sends_and_only_those() {
    let mut host = Host::with(Config::default().window(2), 16);
    host.get(|r| r);
    host.agent = host.serve(vendor_claim(&[Method::SEND]));
    host.get(|r| r.no_reply());
    host.get(|r| r);
    host.get(|r| r);
    host.arrive(from_peer(vendor_mad(Method::SEND)));

    host.stack.unregister(host.agent).unwrap();
    assert_eq!(
        host.outcomes(),
        [Outcome::Sent, Outcome::Cancelled, Outcome::Cancelled]
    );
    assert_eq!(host.drops(), [(DropReason::NoAgent, 1)]);
    assert_eq!(host.stack.outstanding(host.now()).count(), 1);
    host.serve(vendor_claim(&[Method::SEND]));
}

#[test]
fn a_new_agent_inherits_neither_the_id_nor_the_replies_of_an_old_one() {
    let mut host = Host::new();
    let old = host.agent;
    host.get(|r| r.keep_low_tid());
    host.stack.unregister(old).unwrap();
    host.agent = host.stack.register(AgentConfig::client()).unwrap();
    host.get(|r| r.keep_low_tid());
    host.answer(0);
    assert_eq!(host.outcomes(), [Outcome::Cancelled]);

    let mad = vendor_mad(Method::GET);
    let current = host.agent.to_bits();
    assert_eq!(AgentId::from_bits(current), host.agent);
    for bits in [old.to_bits(), 0, 1, current + 1, current ^ 1 << 48] {
        let stale = AgentId::from_bits(bits);
        assert_eq!(
            host.stack.send(stale, Request::new(PEER, &mad)),
            Err(SendError::UnknownAgent)
        );
        assert_eq!(host.stack.unregister(stale), Err(UnknownAgent));
    }
}

#[test]
fn a_quarter_of_the_slots_is_for_receiving_and_impossible_storage_is_refused() {
    let capacity = |config, slots, agents| {
        let (mut slots, mut agents) = (vec![Slot::EMPTY; slots], vec![AgentSlot::EMPTY; agents]);
        Stack::new(config, &mut slots, &mut agents).map(|stack| stack.send_capacity())
    };
    let config = Config::default();
    assert_eq!(
        [1, 2, 8, 9].map(|n| capacity(config, n, 1)),
        [1, 1, 6, 6].map(Ok)
    );
    assert_eq!(capacity(config.receive_queue(0), 65_535, 0), Ok(65_535));
    assert_eq!(capacity(config, 0, 1), Err(StorageError::SlotCount));
    assert_eq!(capacity(config, 65_536, 1), Err(StorageError::SlotCount));
    assert_eq!(capacity(config, 1, 65_536), Err(StorageError::AgentCount));
    assert_eq!(
        capacity(config.receive_queue(3), 2, 1),
        Err(StorageError::ReceiveQueue)
    );
}

#[test]
fn a_method_mask_holds_request_methods_only() {
    let mask = MethodMask::of(&[
        Method::GET,
        Method::GET,
        Method::GET_TABLE,
        Method::GET_RESPONSE,
    ]);
    assert_eq!(mask, MethodMask(1 << 1 | 1 << 0x12));
    let methods = [Method::GET, Method::SET, Method::GET_RESPONSE];
    assert_eq!(
        methods.map(|method| mask.contains(method)),
        [true, false, false]
    );
}
