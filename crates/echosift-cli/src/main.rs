//! The `echosift` binary. The work is in the library, which the Python wheel ships too.

fn main() -> std::process::ExitCode {
    echosift_cli::run(std::env::args_os()).into()
}
