//! `tasks RUNTIME NUMBER` does one piece of work, and prints the nanoseconds of CPU that it took
//! to standard error. `tasks` alone lists the work. Both runtimes compile the same `work.rs`.

#![expect(clippy::duplicate_mod, reason = "that is the point")]

mod on_tokio;
mod ours;

use std::env;

use rustix::time::{ClockId, clock_gettime};

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [runtime, number] = &arguments[..] else {
        return ours::work::ALL
            .iter()
            .for_each(|(name, _)| println!("{name}"));
    };
    let all = match &**runtime {
        "await-uv" => ours::work::ALL,
        "tokio" => on_tokio::work::ALL,
        other => panic!("no runtime is named {other}"),
    };
    let folder = tempfile::tempdir().expect("a folder");
    env::set_current_dir(&folder).expect("that folder");
    std::fs::write("small", [7; 1024]).expect("a file");
    std::fs::write("large", vec![7; 8 << 20]).expect("a file");
    (0..200).for_each(|name| std::fs::write(name.to_string(), "").expect("a file"));

    let start = clock_gettime(ClockId::ProcessCPUTime);
    all[number.parse::<usize>().expect("a number")].1();
    let took = clock_gettime(ClockId::ProcessCPUTime) - start;
    eprintln!("{}", took.tv_sec * 1_000_000_000 + took.tv_nsec);
}
