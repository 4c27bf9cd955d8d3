//! The file server's CPU for each response, as a ratio to nginx's in the same round.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use testkit::server::Server;
use testkit::{Run, time_limit};

use crate::cpu;
use crate::report::{ratios, table};
use crate::servers::noise;

const ROUNDS: usize = 11;
const FILES: [(&str, usize); 2] = [("small", 1 << 10), ("large", 1 << 20)];

pub fn measure(listings: &Path, nginx: &Path) -> Result<String> {
    let mut rows = Vec::new();
    for sendfile in [false, true] {
        rows.extend(compare(listings, nginx, sendfile)?);
    }
    Ok(table(
        &["Server", "CPU per 1 KiB file", "CPU per 1 MiB file"],
        &rows,
    ))
}

/// A row for nginx and a row for us, when both use `sendfile` or both copy.
fn compare(listings: &Path, nginx: &Path, sendfile: bool) -> Result<[Vec<String>; 2]> {
    let (theirs, variable, label) = if sendfile {
        ("sendfile on; tcp_nopush on;", "1", "with `sendfile`")
    } else {
        ("sendfile off;", "0", "copying")
    };
    let prefix = tempfile::tempdir()?;
    let site = prefix.path().join("site");
    fs::create_dir(&site)?;
    let start = || {
        let mut ours = Command::new(listings.join("http_file_server"));
        ours.env("SENDFILE", variable);
        Ok([
            start_nginx(nginx, prefix.path(), theirs)?,
            Server::start(ours.arg(&site).stdout(Stdio::piped())),
        ])
    };
    cpu::apart(start, |servers| {
        let names = [name_of(nginx)?, "`http_file_server`".into()];
        let mut rows = names.map(|name| vec![format!("{name}, {label}")]);
        for (name, size) in FILES {
            let content = noise(size);
            fs::write(site.join(name), &content)?;
            for server in &servers {
                check(server, name, &content)?;
            }
            let mut costs = [Vec::new(), Vec::new()];
            for round in 0..ROUNDS {
                for index in [round % 2, 1 - round % 2] {
                    costs[index].push(cost(&servers[index], name)?);
                }
            }
            for (row, cost) in rows.iter_mut().zip(&costs) {
                row.push(ratios(cost, &costs[0]));
            }
        }
        Ok(rows)
    })
}

/// One process, which reads and writes only beneath `prefix`.
fn start_nginx(nginx: &Path, prefix: &Path, sending: &str) -> Result<Server> {
    // nginx refuses port 0.
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let settings = format!(
        "daemon off; master_process off; pid pid; events {{}}
        http {{
            {sending} access_log off; keepalive_requests 1000000000;
            client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
            uwsgi_temp_path temp; scgi_temp_path temp;
            server {{ listen {address}; root site; }}
        }}"
    );
    fs::write(prefix.join("nginx.conf"), settings)?;
    let mut process = Command::new(nginx)
        .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
        .arg(prefix)
        .start();
    let deadline = Instant::now() + time_limit();
    while TcpStream::connect(address).is_err() {
        ensure!(
            process.is_running() && Instant::now() < deadline,
            "nginx did not listen on {address}"
        );
        thread::sleep(Duration::from_millis(10));
    }
    Ok(Server { process, address })
}

fn name_of(nginx: &Path) -> Result<String> {
    let text = String::from_utf8(Command::new(nginx).arg("-v").output()?.stderr)?;
    let (_, version) = text.trim().split_once('/').context("nginx's version")?;
    Ok(format!("nginx {version}"))
}

/// wrk does not look at the bytes, so fetch them once.
fn check(server: &Server, name: &str, content: &[u8]) -> Result<()> {
    let (mut client, mut response) = (server.connect(), Vec::new());
    write!(client, "GET /{name} HTTP/1.0\r\n\r\n")?;
    client.read_to_end(&mut response)?;
    let head = response.strip_suffix(content);
    ensure!(
        head.is_some_and(|head| head.ends_with(b"\r\n\r\n")),
        "the response differs from the file"
    );
    Ok(())
}

/// Nanoseconds for each response, over one second of load.
fn cost(server: &Server, name: &str) -> Result<f64> {
    let before = cpu::nanoseconds(server)?;
    let wrk = Command::new("wrk")
        .args(["--threads", "1", "--connections", "32", "--duration", "1s"])
        .arg(format!("http://{}/{name}", server.address))
        .output()
        .context("cannot run wrk")?;
    let used = cpu::nanoseconds(server)? - before;
    Ok(used as f64 / responses(&String::from_utf8(wrk.stdout)?)? as f64)
}

fn responses(report: &str) -> Result<u64> {
    let failed = report.contains("Socket errors") || report.contains("Non-2xx");
    let count = report.lines().find_map(|line| {
        let (count, _) = line.trim().split_once(" requests in ")?;
        count.parse().ok()
    });
    count
        .filter(|&count| count > 0 && !failed)
        .with_context(|| format!("wrk's requests failed:\n{report}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_run_of_good_responses_counts() {
        let good = "  4321 requests in 1.00s, 5.1MB read\n";
        assert_eq!(responses(good).unwrap(), 4321);
        assert!(responses(&format!("{good}  Non-2xx or 3xx responses: 1\n")).is_err());
        assert!(responses("  0 requests in 1.00s, 0.00B read\n").is_err());
        assert!(responses("").is_err());
    }
}
