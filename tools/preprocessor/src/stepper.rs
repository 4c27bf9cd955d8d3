//! A recorded trace on a page: as a table, which theme/stepper.js turns into a stepper.

use std::path::Path;

use anyhow::Result;
use trace::{Finding, Phase, Recording, SERVED_BOOK, Step, Trace};

use crate::anchors::without_anchors;
use crate::markup::escape;
use crate::{output, read, ring};

/// The recording of the listing `name`, with the line numbers of its file, as the tracer prints them.
pub fn load(root: &Path, name: &str) -> Result<Trace> {
    placed(root, name, str::to_owned)
}

/// The same, with the line numbers of the program on the page, which has no anchor comments.
pub fn load_as_shown(root: &Path, name: &str) -> Result<Trace> {
    placed(root, name, |source| without_anchors(source.lines()))
}

fn placed(root: &Path, name: &str, show: fn(&str) -> String) -> Result<Trace> {
    let json = output::find(root, &format!("tests/traces/{name}.json"))?;
    let source = output::find(root, &format!("src/bin/{name}.rs"))?;
    let recording: Recording = serde_json::from_str(&json)?;
    Ok(recording.placed_in(&format!("{name}.rs"), &show(&source)))
}

/// The trace as `cargo xtask trace` prints it.
pub fn render_text(trace: &Trace) -> String {
    terminal(
        "Output, one possible run, without its times, which vary",
        trace,
        trace,
    )
}

/// The end of that.
pub fn render_findings(trace: &Trace) -> String {
    let caption = "The end of the output, without its times, which vary";
    terminal(caption, trace, &trace.conclusion())
}

fn terminal(caption: &str, trace: &Trace, text: &impl ToString) -> String {
    let mut command = trace.command.clone();
    if command.len() > 1 {
        command.insert(1, "--".into());
    }
    if let Some(seconds) = trace.seconds {
        command.insert(1, format!("--seconds {seconds}"));
    }
    let text = text.to_string();
    let text = format!("$ cargo xtask trace {}\n{text}", command.join(" "));
    output::terminal(caption, text.lines())
}

/// `book` is the address of the book, for the findings' links.
pub fn render(trace: &Trace, book: &str) -> Result<String> {
    let rows: String = trace
        .steps
        .iter()
        .filter(|step| is_in_table(step))
        .map(row)
        .collect();
    let html = format!(
        "<figure class=\"stepper\" data-trace=\"{json}\">\n\
         <figcaption>A recorded run of <span class=\"symbol\">{command}</span></figcaption>\n\
         {findings}{ring}\n\
         <table><thead><tr><th>Iteration</th><th>Phase</th><th>Callback, output and changes</th></tr></thead>\n\
         <tbody>{rows}<tr><td colspan=\"3\">{ending}</td></tr></tbody></table>\n\
         </figure>",
        json = escape(&serde_json::to_string(trace)?),
        command = escape(&trace.command.join(" ")).replace('\n', " "),
        findings = findings(&trace.findings, book),
        ring = ring::svg(&[]),
        ending = escape(&trace.ending).replace('\n', "<br>"),
    );
    Ok(html.replace("{{#", "&#123;{#"))
}

/// A page that needs no other file.
pub fn standalone_page(root: &Path, trace: &Trace) -> Result<String> {
    let theme = |file: &str| read(&root.join("theme").join(file));
    let styles = [
        "standalone.css",
        "colours.css",
        "blocks.css",
        "figures.css",
        "stepper.css",
    ]
    .map(theme);
    Ok(format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>A trace of {title}</title>\n<link rel=\"icon\" href=\"data:,\">\n\
         <style>\n{styles}</style>\n<div class=\"content\"><main>\n{stepper}\n</main></div>\n<script>\n{script}</script>\n</html>\n",
        title = escape(&trace.command.join(" ")),
        styles = styles.into_iter().collect::<Result<String>>()?,
        stepper = render(trace, SERVED_BOOK)?,
        script = theme("stepper-source.js")? + &theme("stepper.js")?,
    ))
}

fn findings(findings: &[Finding], book: &str) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let item = |finding: &Finding| {
        let (sentence, entry) = (escape(&finding.sentence), escape(&finding.entry));
        let why = if sentence.contains("… ms") {
            " The time varies from run to run, so this recording leaves it out."
        } else {
            ""
        };
        format!("<li>{sentence}{why} <a href=\"{book}{entry}\">Cause and fix</a></li>")
    };
    let items: String = findings.iter().map(item).collect();
    format!("<ul class=\"stepper-findings\" aria-label=\"Findings\">{items}</ul>\n")
}

/// The table leaves out the phases in which nothing happened.
fn is_in_table(step: &Step) -> bool {
    !step.is_empty() || step.timeout.is_some() || step.phase == Phase::Main
}

fn row(step: &Step) -> String {
    let text = |text: String| escape(&text).into_owned();
    let remark = Some(step.remark()).filter(|remark| !remark.is_empty());
    let remarks = remark
        .into_iter()
        .chain(step.job().map(ToString::to_string));
    let output = step
        .output
        .iter()
        .map(|line| format!("<samp>{}</samp>", escape(&line.text)));
    let changes = step.changes.iter().map(ToString::to_string).map(text);
    let iteration = if step.iteration > 0 {
        step.iteration.to_string()
    } else {
        String::new()
    };
    let events: Vec<String> = remarks.map(text).chain(output).chain(changes).collect();
    format!(
        "<tr><td>{iteration}</td><td>{}</td><td>{}</td></tr>\n",
        step.phase,
        events.join("<br>")
    )
}
