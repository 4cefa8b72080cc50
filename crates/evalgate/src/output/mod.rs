//! Where results go: the terminal, standard output as JSON, and report files.

pub mod calibration;
pub mod challenge;
mod estimate;
mod overview;
mod progress;
mod reports;
mod screen;
pub mod terminal;

use std::io::{self, Write};

use console::style;

pub use self::estimate::{print_estimate, print_estimates, spending};
pub use self::progress::Progress;
pub use self::reports::{Outputs, Pages};

/// A line on standard output. A reader that has gone away, such as `head`, must not change the exit code.
pub fn print(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// A line on standard error.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Something that was inferred or is amiss, and that the user should check.
pub fn remark(text: &str) {
    note(&format!("{} {}", style("note:").yellow().for_stderr(), evalgate_core::text::one_line(text, 1000)));
}

pub fn ignore_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
