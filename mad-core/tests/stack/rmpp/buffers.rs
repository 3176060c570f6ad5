//! Buffers cut from one slice.

use mad_core::rmpp::{Buffers, SliceBuffers};

#[test]
fn a_slice_is_cut_into_separate_buffers_that_can_be_used_again() {
    let mut memory = [0; 31];
    let mut buffers = SliceBuffers::new(&mut memory, 3);
    assert_eq!(buffers.allocate(11), None);
    let ids = [1, 2, 3].map(|mark| {
        let id = buffers.allocate(10).unwrap();
        buffers.bytes_mut(id).fill(mark);
        id
    });
    assert_eq!(ids.map(|id| buffers.bytes(id)), [[1; 10], [2; 10], [3; 10]]);
    assert_eq!([10, 11].map(|len| buffers.grow(ids[0], len)), [true, false]);
    assert_eq!(buffers.allocate(0), None);
    buffers.release(ids[1]);
    assert_eq!(
        [buffers.allocate(1), buffers.allocate(1)],
        [Some(ids[1]), None]
    );
}

#[test]
fn there_are_from_none_to_sixty_four_buffers() {
    for (asked, made) in [(0, 0), (64, 64), (100, 64)] {
        let mut memory = [0; 640];
        let mut buffers = SliceBuffers::new(&mut memory, asked);
        assert_eq!(
            std::iter::from_fn(|| buffers.allocate(10)).take(99).count(),
            made
        );
    }
}
