//! The files by which CMake and pkg-config find the libraries. They work wherever they are moved.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use xshell::Shell;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Folders under the prefix.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    lib: &'static str,
    include: &'static str,
    cmake: &'static str,
    pkg_config: &'static str,
}

pub(super) const FLAT: Layout = Layout {
    lib: ".",
    include: ".",
    cmake: ".",
    pkg_config: ".",
};
pub(crate) const PREFIX: Layout = Layout {
    lib: "lib",
    include: "include",
    cmake: "lib/cmake/madstack",
    pkg_config: "lib/pkgconfig",
};

/// Each library, its name in CMake, and whether it holds Rust's `std`.
const LIBRARIES: [(&str, &str, bool); 3] = [
    ("madstack", "madstack", false),
    ("madstack-sim", "sim", true),
    ("madstack-driver", "driver", true),
];

/// Those that rustc names for the target.
fn system_libraries(triple: &str, has_std: bool) -> &'static str {
    match (triple.contains("-linux"), triple.contains("-qnx"), has_std) {
        (true, _, false) => "-pthread",
        (true, _, true) => "-pthread -ldl -lm",
        (_, true, false) => "-lsocket -lregex -lm",
        (_, true, true) => "-lsocket -lregex -lgcc_s -lm",
        _ => "",
    }
}

fn way_up(folder: &str) -> String {
    "/..".repeat(folder.split('/').filter(|&part| part != ".").count())
}

/// Describes the archives that are under `prefix`.
pub(crate) fn describe(sh: &Shell, prefix: &Path, triple: &str, layout: Layout) -> Result<()> {
    let Layout { lib, include, .. } = layout;
    let mut cmake = format!(
        "get_filename_component(_madstack \"${{CMAKE_CURRENT_LIST_DIR}}{}\" ABSOLUTE)\n",
        way_up(layout.cmake)
    );
    let glue = prefix
        .join("mad_freertos.c")
        .is_file()
        .then_some("mad_freertos.c");
    for (name, short, has_std) in LIBRARIES {
        if !prefix.join(format!("{lib}/lib{name}.a")).is_file() {
            continue;
        }
        let libraries = system_libraries(triple, has_std);
        let sources = glue
            .map(|file| format!("${{_madstack}}/{file}"))
            .unwrap_or_default();
        write!(
            cmake,
            r#"
if(NOT TARGET madstack::{short})
  add_library(madstack::{short} STATIC IMPORTED)
  set_target_properties(madstack::{short} PROPERTIES
    IMPORTED_LOCATION "${{_madstack}}/{lib}/lib{name}.a"
    INTERFACE_INCLUDE_DIRECTORIES "${{_madstack}}/{include}"
    INTERFACE_SOURCES "{sources}"
    INTERFACE_LINK_LIBRARIES "{}"
    INTERFACE_LINK_OPTIONS "-Wl,--gc-sections")
endif()
"#,
            libraries.replace(' ', ";")
        )?;
        let sources = glue
            .map(|file| format!("${{prefix}}/{file}"))
            .unwrap_or_default();
        let text = format!(
            "prefix=${{pcfiledir}}{}
sources={sources}

Name: {name}
Description: A portable InfiniBand management datagram (MAD) stack
Version: {VERSION}
Cflags: -I${{prefix}}/{include}
Libs: -L${{prefix}}/{lib} -l{name} {libraries} -Wl,--gc-sections
",
            way_up(layout.pkg_config)
        );
        sh.write_file(
            prefix.join(layout.pkg_config).join(format!("{name}.pc")),
            text,
        )?;
    }
    let version = format!(
        "set(PACKAGE_VERSION {VERSION})
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
"
    );
    let folder = prefix.join(layout.cmake);
    sh.write_file(folder.join("madstack-config-version.cmake"), version)?;
    Ok(sh.write_file(folder.join("madstack-config.cmake"), cmake)?)
}
