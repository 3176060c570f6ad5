//! The encodings, against figures from the specification's tables and from Linux.

use std::time::Duration;

use mad_core::timing::*;

#[test]
fn the_rnr_timer_follows_its_table() {
    let micros = [
        655_360, 10, 20, 30, 40, 60, 80, 120, 160, 240, 320, 480, 640, 960, 1280, 1920, 2560, 3840,
        5120, 7680, 10_240, 15_360, 20_480, 30_720, 40_960, 61_440, 81_920, 122_880, 163_840,
        245_760, 327_680, 491_520,
    ];
    for (code, micros) in (0..).zip(micros) {
        let timer = RnrTimer::new(code).unwrap();
        assert_eq!(timer.duration(), Duration::from_micros(micros), "{code}");
    }
}

#[test]
fn exponents_are_exact_up_to_the_highest() {
    assert_eq!(PacketLifetime::ROCE.duration().as_nanos(), 268_435_456);
    assert_eq!(CmTimeout::MAX.duration().as_nanos(), 8_796_093_022_208);
    assert_eq!(AckDelay::new(0).unwrap().duration().as_nanos(), 4096);
    assert_eq!(AckTimeout::new(0).unwrap().duration(), None);
}

#[test]
fn the_ack_timeout_is_rounded_as_linux_rounds_it() {
    let cases = [
        (16, 15, 17),
        (16, 16, 18),
        (18, 15, 19),
        (13, 15, 16),
        (12, 15, 15),
        (0, 0, 2),
    ];
    for (lifetime, delay, expected) in cases.into_iter().chain([(31, 31, 31)]) {
        let lifetime = PacketLifetime::new(lifetime).unwrap();
        let timeout = AckTimeout::covering(lifetime, AckDelay::new(delay).unwrap());
        assert_eq!(timeout.code(), expected, "{lifetime:?}, {delay}");
    }
}

#[test]
fn seven_is_for_ever_only_for_rnr() {
    assert_eq!(RetryCount::new(7).unwrap().attempts(), 8);
    assert_eq!(RnrRetry::new(7).unwrap().limit(), None);
    assert_eq!(RnrRetry::new(6).unwrap().limit(), Some(6));
}

#[test]
fn a_code_out_of_range_is_refused_by_name() {
    let refusal = |a, b, c, d| Recovery::from_codes(a, b, c, d).unwrap_err().to_string();
    assert_eq!(
        refusal(32, 7, 7, 0),
        "the ACK timeout must be 0 to 31, not 32"
    );
    assert_eq!(
        refusal(17, 8, 7, 0),
        "the retry count must be 0 to 7, not 8"
    );
    assert_eq!(
        refusal(17, 7, 8, 0),
        "the RNR retry count must be 0 to 7, not 8"
    );
    assert_eq!(
        refusal(17, 7, 7, 32),
        "the RNR timer must be 0 to 31, not 32"
    );
    assert_eq!(Recovery::from_codes(17, 7, 7, 0), Ok(Recovery::ROCE));
    assert!(Psn::new(1 << 24).is_err());
}

#[test]
fn the_covering_lifetime_is_the_shortest_that_is_long_enough() {
    let exact = PacketLifetime::ROCE.duration();
    let code = |transit| PacketLifetime::covering(transit).map(PacketLifetime::code);
    assert_eq!(code(exact), Some(16));
    assert_eq!(code(exact + Duration::from_nanos(1)), Some(17));
    assert_eq!(code(Duration::ZERO), Some(0));
    assert_eq!(code(Duration::from_secs(8797)), None);
}

#[test]
fn psns_are_ordered_across_the_wrap() {
    let zero = Psn::MAX.plus(1);
    assert_eq!((zero.value(), zero.minus(1)), (0, Psn::MAX));
    assert!(zero.is_after(Psn::MAX) && !Psn::MAX.is_after(zero) && !zero.is_after(zero));
    assert_eq!(zero.plus(4).since(Psn::MAX), 5);
    assert!(zero.plus((1 << 23) - 1).is_after(zero));
    assert!(!zero.plus(1 << 23).is_after(zero));
}
