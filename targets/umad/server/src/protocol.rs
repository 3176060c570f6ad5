//! What goes over the socket.
//!
//! A client sends one [`Call`] and waits for its answer, which is a `Result` with an [`Error`].
//! Each is a frame: the bytes `MADS`; the version, the head's length and the body's length, as
//! little-endian 32-bit numbers; a head in JSON; and a body of raw bytes.

use mad_umad_engine::{Error, Header, MAX_QUEUED_BYTES, Registration};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Change;

/// It changes whenever a frame, a call or the shared memory does.
const VERSION: u32 = 3;

const MAGIC: [u8; 4] = *b"MADS";
const PREFIX_LEN: usize = 16;
const MAX_HEAD_LEN: usize = 64 << 20;
const MAX_BODY_LEN: usize = Header::LEN + MAX_QUEUED_BYTES;

/// What a client asks for. No node stands for the default one, and port 0 for its usual port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are described above")]
#[non_exhaustive]
pub enum Call {
    /// Gives a [`Device`](mad_umad_engine::Device).
    Device { node: Option<String> },
    /// Gives the path of a port's issm file.
    IssmPath { node: Option<String>, port: u8 },
    /// Makes this connection an open file. The shared memory and the notifier come with the answer,
    /// unless that is a number for [`Notify`](Self::Notify).
    Open { node: Option<String>, port: u8 },
    /// Makes this connection the notifier of a file that has no shared memory.
    Notify(u64),
    /// Gives as its body the [`Header`] and the whole of such a file's oldest message, if it has one.
    Receive,
    /// Says whether such a file has a message. Its notifier is rung now if so, and otherwise for the next.
    Watch,
    /// Gives the id of a new agent.
    Register(Registration),
    /// Removes an agent.
    Unregister(u32),
    /// Sends the body, which is a [`Header`] and a message, after whatever is in the ring.
    Send,
    /// Gives as its body the whole of the long message whose start is in the ring.
    Fetch,
    /// Gives a [`Status`](crate::Status).
    Status,
    /// Adds or clears a fault.
    Change(Change),
}

/// Why bytes are not a frame.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProtocolError {
    /// The magic bytes are wrong.
    #[error("the other end is not madstack")]
    NotMadstack,
    /// The other end has another version.
    #[error("protocol version {0} met version {VERSION}: use a library and a command of one build")]
    Version(u32),
    /// A length is over its limit.
    #[error("a frame is too long")]
    TooLong,
    /// The head is not what was expected.
    #[error("a frame has a bad head: {0}")]
    Head(#[from] serde_json::Error),
}

impl From<ProtocolError> for Error {
    fn from(error: ProtocolError) -> Self {
        Self::new(libc::EPROTO, error.to_string())
    }
}

/// A call or an answer.
#[derive(Debug, PartialEq, Eq)]
pub struct Frame<'a, T> {
    /// What it says.
    pub head: T,
    /// The bytes that go with it.
    pub body: &'a [u8],
    /// Its whole length.
    pub len: usize,
}

/// Reads the frame at the start of `input`, unless more of it has yet to come.
pub fn parse<T: DeserializeOwned>(input: &[u8]) -> Result<Option<Frame<'_, T>>, ProtocolError> {
    let Some((prefix, rest)) = input.split_first_chunk::<PREFIX_LEN>() else {
        return Ok(None);
    };
    let [magic, numbers @ ..] = bytemuck::cast::<_, [[u8; 4]; 4]>(*prefix);
    let [version, head_len, body_len] = numbers.map(u32::from_le_bytes);
    let (head_len, body_len) = (head_len as usize, body_len as usize);
    if magic != MAGIC {
        return Err(ProtocolError::NotMadstack);
    } else if version != VERSION {
        return Err(ProtocolError::Version(version));
    } else if head_len > MAX_HEAD_LEN || body_len > MAX_BODY_LEN {
        return Err(ProtocolError::TooLong);
    }
    let Some(content) = rest.get(..head_len + body_len) else {
        return Ok(None);
    };
    let (head, body) = content.split_at(head_len);
    Ok(Some(Frame {
        head: serde_json::from_slice(head)?,
        body,
        len: PREFIX_LEN + content.len(),
    }))
}

/// Makes a frame whose body is the parts of `body`, one after another.
pub fn encode(head: &impl Serialize, body: &[&[u8]]) -> Result<Vec<u8>, ProtocolError> {
    let head = serde_json::to_vec(head)?;
    let body_len: usize = body.iter().map(|part| part.len()).sum();
    if head.len() > MAX_HEAD_LEN || body_len > MAX_BODY_LEN {
        return Err(ProtocolError::TooLong);
    }
    let numbers = [VERSION, head.len() as u32, body_len as u32].map(u32::to_le_bytes);
    Ok([&[&MAGIC, numbers.as_flattened(), &head], body]
        .concat()
        .concat())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn frame() -> Vec<u8> {
        encode(&Call::Unregister(7), &[b"ab", b"c"]).unwrap()
    }

    #[test]
    fn a_frame_is_read_only_when_whole_and_no_further() {
        let (frame, head) = (frame(), Call::Unregister(7));
        let (body, len) = (&b"abc"[..], frame.len());
        assert!((0..len).all(|cut| matches!(parse::<Call>(&frame[..cut]), Ok(None))));
        let input = [&frame[..], b"next"].concat();
        assert_eq!(parse(&input).unwrap(), Some(Frame { head, body, len }));
    }

    #[test]
    fn a_bad_prefix_is_refused_before_the_rest_comes() {
        let with = |at: usize| {
            let mut prefix = frame()[..PREFIX_LEN].to_vec();
            prefix[at] = 0x7f;
            parse::<Call>(&prefix).unwrap_err()
        };
        assert!(matches!(with(0), ProtocolError::NotMadstack));
        assert!(matches!(with(4), ProtocolError::Version(0x7f)));
        assert!(matches!(with(11), ProtocolError::TooLong));
        assert!(matches!(with(15), ProtocolError::TooLong));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_frame_never_claims_more_than_there_is(at: prop::sample::Index, byte: u8) {
            let mut input = frame();
            *at.get_mut(&mut input) = byte;
            if let Ok(Some(frame)) = parse::<Call>(&input) {
                prop_assert!(frame.len <= input.len());
            }
        }
    }
}
