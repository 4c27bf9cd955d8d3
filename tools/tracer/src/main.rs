//! The program behind `cargo xtask trace`, which builds it on first use.

#[cfg(not(target_os = "linux"))]
fn main() -> Result<(), &'static str> {
    Err("the tracer runs only on Linux")
}

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    use std::ffi::OsString;
    use std::io::{self, Write};
    use std::path::PathBuf;
    use std::process::ExitCode;

    use clap::Parser;
    use tracer::{Project, Run, Traceable, catch_interrupts};

    #[derive(Parser)]
    struct Options {
        path: PathBuf,
        #[arg(long)]
        bin: Option<String>,
        #[arg(long)]
        release: bool,
        #[arg(long)]
        seconds: u64,
        /// Where to write the trace
        #[arg(long)]
        json: PathBuf,
        #[arg(last = true)]
        arguments: Vec<OsString>,
    }

    let run = |options: Options| -> anyhow::Result<()> {
        let project = Project::find(&options.path, options.bin.as_deref())?;
        let traceable = Traceable::build(project, options.release)?;
        let run = Run {
            arguments: &options.arguments,
            seconds: options.seconds,
            interrupted: catch_interrupts(),
            folder: None,
        };
        let trace = traceable.record(&run, |step| {
            // A reader that has gone, as after Ctrl-C in a pipeline, must not cost the findings.
            _ = io::stdout().write_all(step.to_string().as_bytes());
        })?;
        Ok(std::fs::write(options.json, serde_json::to_vec(&trace)?)?)
    };
    run(Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
