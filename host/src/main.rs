//! The binary's entry point. All the code is in the library, starting at `cli::main`.

fn main() -> std::process::ExitCode {
    brainstorm::main()
}
