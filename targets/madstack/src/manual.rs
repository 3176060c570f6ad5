//! Man pages and shell completions, made from the command line's definition.
//!
//! They are written by a test, so that the command itself carries no generator. `cargo xtask dist`
//! runs it with `MADSTACK_SHARE` set to the folder that should keep them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::Cli;

/// Where each shell looks, under a `share` folder.
const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/madstack"),
    (Shell::Fish, "fish/vendor_completions.d/madstack.fish"),
    (Shell::Zsh, "zsh/site-functions/_madstack"),
];

fn write(path: &Path, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn write_page(command: &Command, share: &Path) {
    let man = Man::new(command.clone()).source(concat!("madstack ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page).unwrap();
    // Examples must keep their line breaks.
    let page = String::from_utf8(page)
        .unwrap()
        .replace(".SH EXTRA\n", ".SH NOTES\n.nf\n");
    write(&share.join("man/man1").join(man.get_filename()), page);
}

fn write_all(share: &Path) {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    write_page(&command, share);
    for subcommand in command.get_subcommands() {
        write_page(subcommand, share);
    }
    for (shell, file) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "madstack", &mut script);
        write(&share.join(file), script);
    }
}

#[test]
fn every_subcommand_has_a_page_and_is_completed() {
    let scratch = tempfile::tempdir().unwrap();
    let share = env::var_os("MADSTACK_SHARE").map_or(scratch.path().into(), PathBuf::from);
    write_all(&share);

    let read = |file: &str| fs::read_to_string(share.join(file)).expect(file);
    assert!(read("man/man1/madstack.1").contains(".nf\nExamples:"));
    for name in Cli::command().get_subcommands().map(Command::get_name) {
        assert!(read(&format!("man/man1/madstack-{name}.1")).contains(".SH OPTIONS"));
        for (shell, file) in COMPLETIONS {
            assert!(read(file).contains(name), "{shell} lacks {name}");
        }
    }
}
