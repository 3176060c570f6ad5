//! Makes `madstack_fields.h` from the core's own `fields!` and constants.

use std::fmt::Write;
use std::fs;

use mad_interop::workspace_root;

const SOURCES: [&str; 9] = [
    "wire/codes",
    "wire/mad",
    "attr/node",
    "attr/port",
    "attr/switch",
    "attr/manager",
    "attr/class",
    "sa/record",
    "sa/member",
];

/// The types whose constants are given, and the start of their names in C.
const CODES: [(&str, &str); 9] = [
    ("Class", "CLASS"),
    ("Method", "METHOD"),
    ("AttributeId", "ATTRIBUTE"),
    ("Status", "MAD_STATUS"),
    ("NodeType", "NODE_TYPE"),
    ("PortState", "PORT_STATE"),
    ("PhysicalState", "PHYSICAL_STATE"),
    ("MtuCode", "MTU"),
    ("SmState", "SM_STATE"),
];

const START: &str = r#"/*
 * madstack: the fields of MADs, attributes and records.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Generated from the core's own definitions. Each accessor takes the first byte of its attribute or
 * record as it is on the wire, and checks nothing. A setter keeps the low bits of its value.
 */

#ifndef MADSTACK_FIELDS_H
#define MADSTACK_FIELDS_H

#include <stdint.h>

/// The attribute in a `madstack_packet` that holds an SMP.
#define MADSTACK_SMP_DATA(packet) ((packet).mad + 64)

/// Reads a field of up to 64 bits. Bit 0 is the most significant of the first byte.
static inline uint64_t madstack_get_bits(const uint8_t *bytes, unsigned first, unsigned count)
{
    uint64_t value = 0;
    for (unsigned bit = first; bit < first + count; bit++)
        value = value << 1 | ((unsigned)bytes[bit / 8] >> (7 - bit % 8) & 1u);
    return value;
}

/// Writes one.
static inline void madstack_set_bits(uint8_t *bytes, unsigned first, unsigned count, uint64_t value)
{
    for (unsigned bit = first + count; bit-- > first; value >>= 1) {
        const unsigned mask = 0x80u >> bit % 8;
        bytes[bit / 8] = (uint8_t)(value & 1 ? bytes[bit / 8] | mask : bytes[bit / 8] & ~mask);
    }
}

/// A MAD's status, without the direction bit of a directed-route SMP.
static inline uint16_t madstack_mad_status(const uint8_t *bytes)
{
    const unsigned direction = bytes[1] == 0x81;
    return (uint16_t)madstack_get_bits(bytes, 32 + direction, 16 - direction);
}

/// Its transaction id.
static inline uint64_t madstack_mad_tid(const uint8_t *bytes) { return madstack_get_bits(bytes, 64, 64); }
"#;

fn snake(name: &str) -> String {
    let words = name.chars().flat_map(|c| {
        c.is_uppercase()
            .then_some('_')
            .into_iter()
            .chain(c.to_lowercase())
    });
    words.skip(1).collect()
}

/// A comment's text, without Rust's links.
fn plain(doc: &str) -> String {
    let parts = doc.split("](").enumerate();
    let parts = parts.map(|(index, part)| {
        if index == 0 {
            part
        } else {
            part.split_once(')').unwrap().1
        }
    });
    String::from_iter(parts)
        .replace("[`", "`")
        .replace("`]", "`")
}

/// From `pub const NAME: Self = Self(VALUE);` or `NAME = VALUE, "name";`.
fn constant(owner: &str, line: &str) -> Option<String> {
    let (_, prefix) = CODES.iter().find(|(name, _)| *name == owner)?;
    let (name, value) = match line.strip_prefix("pub const ") {
        Some(rest) => rest.strip_suffix(");")?.split_once(": Self = Self(")?,
        None => line
            .strip_suffix("\";")?
            .split_once(',')?
            .0
            .split_once(" = ")?,
    };
    Some(format!("#define MADSTACK_{prefix}_{name} {value}\n"))
}

/// From `pub get, set: Type = (byte, bit, bits);`.
fn accessors(owner: &str, line: &str) -> Option<String> {
    let (names, place) = line
        .strip_prefix("pub ")?
        .strip_suffix(");")?
        .split_once(" = (")?;
    let (get, set) = names.split_once(':')?.0.split_once(", ")?;
    let place = Vec::from_iter(
        place
            .split(", ")
            .map(|number| number.parse::<u32>().expect(line)),
    );
    let (first, bits, owner) = (8 * place[0] + place[1], place[2], snake(owner));
    let integer = format!("uint{}_t", bits.next_power_of_two().max(8));
    Some(format!(
        "static inline {integer} madstack_{owner}_{get}(const uint8_t *bytes) \
         {{ return ({integer})madstack_get_bits(bytes, {first}, {bits}); }}\n\
         static inline void madstack_{owner}_{set}(uint8_t *bytes, {integer} value) \
         {{ madstack_set_bits(bytes, {first}, {bits}, value); }}\n"
    ))
}

pub(crate) fn generate() -> String {
    let mut header = String::from(START);
    for source in SOURCES {
        let text =
            fs::read_to_string(workspace_root().join(format!("mad-core/src/{source}.rs"))).unwrap();
        let (mut owner, mut doc) = ("", String::new());
        for line in text.lines().map(str::trim) {
            if line.starts_with("///") {
                writeln!(doc, "{}", plain(line)).unwrap();
                continue;
            }
            let start = line
                .strip_prefix("impl ")
                .or(line.strip_prefix("named_values!("));
            owner = start
                .and_then(|rest| rest.strip_suffix(" {"))
                .unwrap_or(owner);
            if let Some(item) = constant(owner, line).or_else(|| accessors(owner, line)) {
                write!(header, "\n{doc}{item}").unwrap();
            }
            doc.clear();
        }
    }
    header + "\n#endif\n"
}
