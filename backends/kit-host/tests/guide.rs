//! The porting guide keeps its word. A doctest runs its example.

use mad_osal::kit::Check;

const GUIDE: &str = include_str!("../../../docs/porting.md");

#[test]
fn the_example_port_is_short_and_does_no_arithmetic() {
    let lines = GUIDE.lines().skip_while(|&line| line != "```rust").skip(1);
    let example: Vec<_> = lines.take_while(|&line| line != "```").collect();
    assert!((1..=70).contains(&example.len()), "{} lines", example.len());

    let example = example.join("\n");
    for sign in [
        " +", " - ", " -=", " * ", " / ", " %", " < ", " > ", "_add", "_sub",
    ] {
        assert!(!example.contains(sign), "the example has {sign:?}");
    }
}

#[test]
fn every_check_is_described() {
    for check in Check::ALL {
        let row = format!("\n| `{}` |", check.name());
        assert!(GUIDE.contains(&row), "{check:?} is missing");
    }
}
