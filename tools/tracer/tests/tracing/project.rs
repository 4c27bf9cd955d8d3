//! Each finding on a project outside the workspace, with modules and dependencies of its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{assert_finds, root, run};
use tempfile::TempDir;
use tracer::{Project, Traceable};

/// The project is in `app`, beside a library that it uses. Its Cargo.lock is out of date.
fn copy_out() -> TempDir {
    let top = tempfile::Builder::new()
        .prefix("my work")
        .tempdir()
        .unwrap();
    let write = |file: &str, text: &str| {
        let path = top.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    let read = |file: &str| fs::read_to_string(root().join(file)).unwrap();
    for file in ["src/main.rs", "src/raw.rs", "src/bin/tasks.rs"] {
        let text = read(&format!("tools/tracer/tests/project/{file}"));
        write(&format!("app/{file}"), &text);
    }
    let package = |name| format!("[package]\nname = '{name}'\nedition = '2021'\n");
    let dependencies = format!(
        "[profile.release]\nstrip = true\n[dependencies]\nlibc = '0.2'\nlibuv-sys2 = '1'\n\
         helper.path = '../helper'\nsafe-uv.path = {:?}\nawait-uv.path = {:?}\n",
        root().join("listings/safe-uv"),
        root().join("listings/await"),
    );
    write("app/Cargo.toml", &(package("app") + &dependencies));
    write("app/Cargo.lock", &read("Cargo.lock"));
    write("helper/Cargo.toml", &package("helper"));
    let dawdle =
        "pub fn dawdle(ms: u64) { std::thread::sleep(std::time::Duration::from_millis(ms)) }";
    write("helper/src/lib.rs", dawdle);
    top
}

/// Every path under `folder`, with its size and time.
fn inventory(folder: &Path) -> Vec<u8> {
    let mut find = Command::new("find");
    find.arg(folder).args(["-printf", "%p %s %T@\n"]);
    find.output().unwrap().stdout
}

fn check_each_finding(release: bool) {
    let top = copy_out();
    let before = inventory(top.path());
    let build = |bin| {
        let project = Project::find(&top.path().join("app"), Some(bin)).unwrap();
        Traceable::build(project, release).unwrap()
    };
    let app = build("app");
    let timer = "main.rs:[Timer::new]";
    let raw_timer = "raw.rs:[uv_timer_init]";
    #[rustfmt::skip]
    let cases: [(&str, u64, &str, &[&str]); 9] = [
        ("block", 60, "blocks", &["closure in main", "main.rs:[\"block\"]", " ms, in", timer]),
        ("hang", 4, "blocks", &["main.rs:[\"hang\"]", "had not returned"]),
        ("forever", 3, "never exits", &["did not end", "timer 1", timer]),
        ("spin", 60, "100% CPU", &["spun", "idle 1", "main.rs:[Idle::new]", "closure in main"]),
        ("pool", 60, "stall", &["main.rs:[let hog]", "and work 4", "work 5", "main.rs:[|| 7]"]),
        ("open", 60, "UV_EBUSY", &["raw.rs:[uv_loop_close]", "timer 2", raw_timer]),
        ("queue", 60, "Memory grows", &["pipe 1", "raw.rs:[uv_pipe_init]", " bytes"]),
        ("twice", 60, "!uv__is_closing", &[raw_timer, "raw.rs:[// first]", "raw.rs:[// second]"]),
        ("thread", 60, "another thread", &["uv_close", raw_timer, "raw.rs:[// elsewhere]"]),
    ];
    for (fault, seconds, heading, parts) in cases {
        let trace = run(&app, &[fault], seconds);
        assert_finds(&trace, heading, parts);
        if fault == "pool" {
            let jobs = trace.steps.iter().flat_map(|step| step.job()?.microseconds);
            let (queued, ran): (Vec<u64>, Vec<u64>) = jobs.unzip();
            assert_eq!(ran.len(), 5);
            assert!(queued.iter().max() > Some(&100_000) && ran.iter().max() > Some(&900_000));
        }
    }
    let starved = run(&app, &["starved"], 120);
    assert!(
        starved.succeeded && starved.findings.is_empty(),
        "{starved}"
    );

    let tasks = build("tasks");
    let slow = run(&tasks, &[""], 60);
    assert_finds(&slow, "blocks", &["slow (", "tasks.rs:[async fn slow]"]);
    let waiting = run(&tasks, &["wait"], 2);
    let places = [
        "tasks.rs:[block_on]",
        "task 4 (spawned at ",
        "tasks.rs:[group.spawn]",
    ];
    assert_finds(&waiting, "A task waits", &places[..1]);
    assert_finds(&waiting, "A task waits", &places[1..]);
    for innocent in ["async", "task 2", "task 3"] {
        assert!(
            !waiting.findings[0].sentence.contains(innocent),
            "{waiting}"
        );
    }
    let signal = run(&tasks, &["signal"], 2);
    let is_listed = signal.ending.contains("kept alive by signal 1");
    assert!(is_listed && signal.findings.is_empty(), "{signal}");
    assert_eq!(inventory(top.path()), before);
}

#[test]
#[ignore = "builds a project; run by `cargo xtask test`"]
fn each_fault_is_found_in_a_debug_build() {
    check_each_finding(false);
}

#[test]
#[ignore = "builds a project; run by `cargo xtask test sweeps`"]
fn each_fault_is_found_in_an_optimised_build() {
    check_each_finding(true);
}

#[test]
#[ignore = "builds a project; run by `cargo xtask test`"]
fn two_projects_of_one_name_are_kept_apart() {
    let projects = ["one", "two"].map(|word| {
        let top = tempfile::tempdir().unwrap();
        let manifest =
            "[package]\nname = 'same'\nedition = '2021'\n[dependencies]\nlibuv-sys2 = '1'\n";
        let main = format!("fn main() {{ println!({word:?}) }}");
        fs::create_dir(top.path().join("src")).unwrap();
        fs::write(top.path().join("Cargo.toml"), manifest).unwrap();
        fs::write(top.path().join("src/main.rs"), main).unwrap();
        fs::copy(root().join("Cargo.lock"), top.path().join("Cargo.lock")).unwrap();
        (word, top)
    });
    for (word, top) in projects {
        let program = Traceable::build(Project::find(top.path(), None).unwrap(), false);
        assert_eq!(
            run(&program.unwrap(), &[""], 60).steps[0].output[0].text,
            word
        );
    }
}

#[test]
#[ignore = "runs cargo; run by `cargo xtask test`"]
fn a_wrong_choice_of_program_names_the_cause() {
    let top = copy_out();
    let before = inventory(top.path());
    for (path, bin, cause) in [
        ("app", None, "--bin: app, tasks"),
        ("app/Cargo.toml", Some("task"), "There are: app, tasks"),
        ("helper", None, "has no program"),
    ] {
        let error = Project::find(&top.path().join(path), bin).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(inventory(top.path()), before);
}

#[test]
#[ignore = "calls cargo; run by `cargo xtask test`"]
fn a_line_that_a_helper_prints_belongs_to_its_caller_in_a_listing_and_in_a_copy() {
    let listing = preprocessor::Book::new(root()).program("timer_debounce");
    let listing = listing.unwrap();
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("copied.rs");
    fs::write(&copy, listing.standalone().unwrap()).unwrap();
    for path in [listing.path(), copy] {
        let program = Traceable::build(Project::find(&path, None).unwrap(), false).unwrap();
        let trace = run(&program, &[""; 0], 60);
        let mut output = trace.steps.iter().flat_map(|step| &step.output);
        let source = fs::read_to_string(&path).unwrap();
        let index = source.lines().position(|line| line.contains("say(format"));
        let place = format!(
            "{}:{}",
            path.file_name().unwrap().display(),
            index.unwrap() + 1
        );
        assert_eq!(output.next().unwrap().place, Some(place));
    }
}
