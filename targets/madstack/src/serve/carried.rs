//! The copy of our libibumad that is inside the command.

#![expect(unsafe_code, reason = "the bytes come from the assembler")]

// `include_bytes!` would fail under `cargo check`, which builds no library.
std::arch::global_asm!(
    ".pushsection .rodata.libibumad, \"a\"",
    ".globl madstack_libibumad_start, madstack_libibumad_end",
    "madstack_libibumad_start:",
    concat!(".incbin \"", env!("LIBIBUMAD"), "\""),
    "madstack_libibumad_end:",
    ".popsection",
);

unsafe extern "C" {
    static madstack_libibumad_start: u8;
    static madstack_libibumad_end: u8;
}

pub(super) fn library() -> &'static [u8] {
    let (start, end) = (
        &raw const madstack_libibumad_start,
        &raw const madstack_libibumad_end,
    );
    // SAFETY: the two labels enclose bytes that are read-only, and mapped while the program runs.
    unsafe { std::slice::from_raw_parts(start, end.addr() - start.addr()) }
}
