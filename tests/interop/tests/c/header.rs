//! The committed headers. With `MADSTACK_BLESS=1`, the first test rewrites them.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::build::WARNINGS;
use mad_interop::{run, workspace_root};

/// Each crate under `targets`, and its header.
const HEADERS: [(&str, &str); 3] = [
    ("libmadstack/sim", "madstack_sim.h"),
    ("libmadstack", "madstack.h"),
    ("libmadstack/driver", "madstack_driver.h"),
];

const FIELDS: &str = "madstack_fields.h";

fn folder(name: &str) -> PathBuf {
    workspace_root().join("targets").join(name)
}

fn generate(name: &str) -> String {
    let config = cbindgen::Config::from_file(folder(name).join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let bindings = builder.with_src(folder(name).join("src/lib.rs")).generate();
    let mut text = Vec::new();
    bindings.unwrap().write(&mut text);
    String::from_utf8(text).unwrap()
}

#[test]
fn the_headers_match_the_code() {
    for (name, header) in HEADERS {
        check_current(name, header, &generate(name));
    }
    check_current("libmadstack", FIELDS, &crate::fields::generate());
}

fn check_current(name: &str, header: &str, generated: &str) {
    let path = folder(name).join("include").join(header);
    if env::var_os("MADSTACK_BLESS").is_some() {
        fs::write(&path, generated).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == generated,
        "{header} is stale: run this with MADSTACK_BLESS=1"
    );
}

#[test]
fn every_call_names_its_context() {
    for (name, _) in HEADERS {
        let header = generate(name);
        let (_, calls) = header.split_once("extern \"C\" {").unwrap();
        let declarations: Vec<_> = calls
            .split_inclusive(");\n")
            .filter(|d| d.contains('('))
            .collect();
        assert!(!declarations.is_empty());
        for declaration in declarations {
            let names = |context| declaration.contains(&format!("/// Context: {context}"));
            assert!(
                ["thread", "owner", "any"].iter().any(names),
                "{declaration}"
            );
        }
    }
}

fn compile_each(options: &str) {
    for (name, header) in HEADERS.into_iter().chain([("libmadstack", FIELDS)]) {
        let mut compiler = Command::new("cc");
        compiler
            .args(["-fsyntax-only", "-pedantic"])
            .args(options.split_whitespace())
            .args(WARNINGS)
            .arg("-I")
            .arg(folder("libmadstack/include"))
            .arg(folder(name).join("include").join(header));
        run(&mut compiler).success();
    }
}

#[test]
fn the_headers_are_c99() {
    compile_each("-x c -std=c99");
}

#[test]
#[ignore = "needs g++"]
fn the_headers_are_c_plus_plus() {
    compile_each("-x c++ -std=c++11");
}

#[test]
fn the_headers_avoid_the_words_that_qt_makes_macros() {
    compile_each("-x c -Dslots= -Dsignals=? -Demit=? -Dforever=? -Dforeach=?");
}
