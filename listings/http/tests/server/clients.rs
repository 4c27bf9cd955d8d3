//! Real clients.

use std::process::{Command, Stdio};

use testkit::{Run, time_limit};

use crate::site::{Site, noise};

fn run(program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command.run().success()
}

#[test]
#[ignore = "needs curl; run by cargo xtask test"]
fn curl_follows_a_redirect_and_downloads_on_one_connection() {
    let site = Site::new();
    site.write("café menu/index.html", noise(1_000_000));
    let url = format!("http://{}/café%20menu", site.server.address);
    let copy = site.parent.path().join("copy");
    let format = "%{http_code} %{num_redirects} %{num_connects}";
    let output = copy.to_str().unwrap();
    let arguments = [
        "-q",
        "-sSL",
        "--noproxy",
        "*",
        "-w",
        format,
        "-o",
        output,
        &url,
    ];
    assert_eq!(run("curl", &arguments), "200 1 1");
    assert!(std::fs::read(copy).unwrap() == noise(1_000_000));
    site.stop();
}

#[test]
#[ignore = "needs wrk; run by cargo xtask test"]
fn wrk_sees_no_errors() {
    let mut site = Site::new();
    site.write("page.html", noise(100_000));
    let before = site.server.descriptors();
    let url = format!("http://{}/page.html", site.server.address);
    // A slow server may finish no request in one run.
    let finished_some = (0..time_limit().as_secs()).any(|_| {
        let report = run("wrk", &["-t1", "-c32", "-d1s", "--timeout", "30s", &url]);
        // wrk prints these two lines only when it has something to count.
        assert!(
            !report.contains("Socket errors") && !report.contains("Non-2xx"),
            "{report}"
        );
        report.contains(" requests in") && !report.contains(" 0 requests in")
    });
    assert!(finished_some);
    site.server.wait_for_descriptors(before);
    site.stop();
}
