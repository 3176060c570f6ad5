//! A bound on a Thumb image's stack, from its disassembly.
//!
//! A frame is all that its function ever pushes or reserves. A call through a pointer may reach
//! any function that its caller has as a literal, or any in a vtable. The only vtable is the link's,
//! whose methods do not call back into it. Interrupts are not counted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::binutil;

pub(super) struct Frame {
    pub(super) function: String,
    pub(super) bytes: u64,
}

#[derive(Default)]
struct Function {
    name: String,
    bytes: u64,
    /// Where its branches lead, its own inner ones included.
    branches: BTreeSet<u64>,
    /// Its literal pool, as addresses of code.
    literals: Vec<u64>,
    calls_pointer: bool,
}

struct Program {
    functions: BTreeMap<u64, Function>,
    pointed_to: Vec<u64>,
}

pub(super) fn deepest_calls(image: &Path) -> Result<Vec<Frame>> {
    let code = binutil(
        "objdump",
        &["-d", "--demangle", "--no-show-raw-insn"],
        image,
    )?;
    let constants = binutil("objdump", &["-s", "--section=.rodata"], image)?;
    Program::parse(&code, &constants)?.deepest_from_reset()
}

impl Program {
    fn parse(code: &str, constants: &str) -> Result<Self> {
        let mut functions = BTreeMap::new();
        for listing in code.split("\n\n") {
            let mut lines = listing.lines();
            let heading = lines
                .next()
                .and_then(|line| line.strip_suffix(">:")?.split_once(" <"));
            let Some((address, name)) = heading else {
                continue;
            };
            let mut function = Function {
                name: name.into(),
                ..Function::default()
            };
            for line in lines {
                if let [_, mnemonic, operands, ..] = line.split('\t').collect::<Vec<_>>()[..] {
                    function
                        .note(mnemonic, operands)
                        .with_context(|| format!("in {name}: {line}"))?;
                }
            }
            functions.insert(u64::from_str_radix(address, 16)?, function);
        }
        let pointed_to = constants
            .split_whitespace()
            .filter(|word| word.len() == 8)
            .filter_map(|word| u32::from_str_radix(word, 16).ok())
            // A pointer to Thumb code is odd.
            .map(|word| u64::from(word.swap_bytes() ^ 1))
            .filter(|address| functions.contains_key(address))
            .collect();
        Ok(Self {
            functions,
            pointed_to,
        })
    }

    fn deepest_from_reset(&self) -> Result<Vec<Frame>> {
        let reset = self
            .functions
            .iter()
            .find(|(_, function)| ["Reset", "__stext"].contains(&&*function.name));
        self.deepest(*reset.context("the image has no reset handler")?.0, &[])
    }

    fn deepest(&self, address: u64, callers: &[u64]) -> Result<Vec<Frame>> {
        let function = &self.functions[&address];
        ensure!(!callers.contains(&address), "{} may recurse", function.name);
        let callers = [callers, &[address]].concat();
        let direct = function
            .branches
            .iter()
            .filter_map(|&target| Some(*self.functions.range(..=target).next_back()?.0))
            .filter(|&callee| callee != address);
        let in_link = callers
            .iter()
            .any(|caller| self.pointed_to.contains(caller));
        let in_vtables = self.pointed_to.iter().filter(|_| !in_link);
        let literals = function
            .literals
            .iter()
            .filter(|at| self.functions.contains_key(at));
        let indirect = in_vtables
            .chain(literals)
            .copied()
            .filter(|_| function.calls_pointer);
        let chains: Result<Vec<_>> = direct
            .chain(indirect)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|callee| self.deepest(callee, &callers))
            .collect();
        let total = |chain: &Vec<Frame>| chain.iter().map(|frame| frame.bytes).sum::<u64>();
        let mut chain = chains?.into_iter().max_by_key(total).unwrap_or_default();
        chain.insert(
            0,
            Frame {
                function: function.name.clone(),
                bytes: function.bytes,
            },
        );
        Ok(chain)
    }
}

impl Function {
    fn note(&mut self, mnemonic: &str, operands: &str) -> Result<()> {
        let registers = || {
            operands
                .rsplit('{')
                .next()
                .map_or(0, |list| list.split(',').count()) as u64
        };
        match mnemonic.trim_end_matches(".w").trim_end_matches(".n") {
            "push" => self.bytes += 4 * registers(),
            "stmdb" if operands.starts_with("sp!") => self.bytes += 4 * registers(),
            ".word" => self
                .literals
                .push(u64::from_str_radix(operands.trim_start_matches("0x"), 16)? ^ 1),
            "vpush" => bail!("floating-point frames are not understood"),
            "sub" | "subw" if operands.starts_with("sp,") => {
                let (_, bytes) = operands
                    .split_once('#')
                    .context("the frame has no fixed size")?;
                self.bytes += bytes.parse::<u64>()?;
            }
            "str" | "strd" => {
                if let Some((_, bytes)) = operands
                    .strip_suffix("]!")
                    .and_then(|o| o.split_once("[sp, #-"))
                {
                    self.bytes += bytes.parse::<u64>()?;
                }
            }
            branch if branch.starts_with("blx") || branch.starts_with("bx") => {
                self.calls_pointer |= operands != "lr";
            }
            // No narrow branch leaves its function, but the padding after one reads as such.
            branch if branch.starts_with('b') && !mnemonic.ends_with(".n") => {
                let target = operands.split_once(" <").map(|(target, _)| target);
                self.branches
                    .extend(target.and_then(|target| u64::from_str_radix(target, 16).ok()));
            }
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "00000010 <Reset>:
 10:\tpush\t{r4, r7, lr}
 12:\tbl\t20 <shallow>
 16:\tblx\tr3

00000020 <shallow>:
 20:\tsub\tsp, #16
 22:\tbne.w\t20 <shallow>
 26:\tbmi.n\t10 <Reset>

00000030 <in_a_vtable>:
 30:\tstr.w\tr8, [sp, #-4]!
 34:\tsub.w\tsp, sp, #296\t@ 0x128
 38:\tb.w\t20 <shallow>";

    fn depth(constants: &str) -> Result<Vec<u64>> {
        let chain = Program::parse(CODE, constants)?.deepest_from_reset()?;
        Ok(chain.iter().map(|frame| frame.bytes).collect())
    }

    #[test]
    fn the_deepest_chain_follows_calls_tail_calls_and_vtables() {
        assert_eq!(depth("").unwrap(), [12, 16]);
        assert_eq!(depth(" 0040 31000000").unwrap(), [12, 300, 16]);
    }

    #[test]
    fn recursion_has_no_bound() {
        let recursive = Program::parse(&CODE.replace("bmi.n", "bmi.w"), "").unwrap();
        assert!(recursive.deepest_from_reset().is_err());
    }
}
