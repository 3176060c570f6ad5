//! Keeps the fuzz targets working where no fuzzer runs.

use mad_fuzz::TARGETS;

#[test]
fn random_inputs_break_no_target_and_reach_deep_into_each() {
    for target in TARGETS {
        let mut random = oorandom::Rand32::new(1);
        let deep = (0..300).filter(|_| {
            let len = 4 << random.rand_range(0..9);
            let bytes: Vec<_> = (0..len).map(|_| random.rand_u32() as u8).collect();
            (target.run)(&bytes)
        });
        assert_ne!(deep.count(), 0, "{} stops at its first checks", target.name);
    }
}
