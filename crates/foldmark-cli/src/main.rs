//! The `foldmark` command.

fn main() -> std::process::ExitCode {
    foldmark_cli::run(std::env::args_os()).into()
}
