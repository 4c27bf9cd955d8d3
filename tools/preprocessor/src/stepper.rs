//! A recorded trace on a page: as a table, which theme/stepper.js turns into a stepper.

use std::path::Path;

use anyhow::Result;
use tracer::{Phase, Step, Trace};

use crate::markup::escape;
use crate::{output, read, ring};

pub fn load(root: &Path, name: &str) -> Result<Trace> {
    Ok(serde_json::from_str(&output::find(
        root,
        &format!("tests/traces/{name}.json"),
    )?)?)
}

/// The trace as `cargo xtask trace` prints it.
pub fn render_text(trace: &Trace) -> String {
    let limit = trace
        .seconds
        .map(|seconds| format!(" --seconds {seconds}"))
        .unwrap_or_default();
    let text = format!(
        "$ cargo xtask trace {}{limit}\n{trace}",
        trace.command.join(" ")
    );
    output::terminal("Output, one possible run", text.lines())
}

pub fn render(trace: &Trace) -> Result<String> {
    let rows: String = trace
        .steps
        .iter()
        .filter(|step| is_in_table(step))
        .map(row)
        .collect();
    let html = format!(
        "<figure class=\"stepper\" data-trace=\"{json}\">\n\
         <figcaption>A recorded run of <span class=\"symbol\">{command}</span></figcaption>\n\
         {ring}\n\
         <table><thead><tr><th>Iteration</th><th>Phase</th><th>Output and changes</th></tr></thead>\n\
         <tbody>{rows}<tr><td colspan=\"3\">{ending}</td></tr></tbody></table>\n\
         </figure>",
        json = escape(&serde_json::to_string(trace)?),
        command = escape(&trace.command.join(" ")).replace('\n', " "),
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
        stepper = render(trace)?,
        script = theme("stepper.js")?,
    ))
}

/// The table leaves out the phases in which nothing happened.
fn is_in_table(step: &Step) -> bool {
    !step.is_quiet() || step.timeout.is_some() || step.phase == Phase::Main
}

fn row(step: &Step) -> String {
    let remark = Some(step.remark())
        .filter(|remark| !remark.is_empty())
        .map(|remark| escape(&remark).into_owned());
    let output = step
        .output
        .iter()
        .map(|line| format!("<samp>{}</samp>", escape(line)));
    let changes = step
        .changes
        .iter()
        .map(|change| format!("{}: {}", escape(&change.name), escape(&change.state)));
    let iteration = if step.iteration > 0 {
        step.iteration.to_string()
    } else {
        String::new()
    };
    let events: Vec<String> = remark.into_iter().chain(output).chain(changes).collect();
    format!(
        "<tr><td>{iteration}</td><td>{}</td><td>{}</td></tr>\n",
        step.phase,
        events.join("<br>")
    )
}
