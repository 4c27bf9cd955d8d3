//! Results as Markdown tables.

use std::{fs, thread};

use anyhow::Result;

/// The median of `values[i] / baseline[i]`, and the range of the middle half.
pub fn ratios(values: &[f64], baseline: &[f64]) -> String {
    if values == baseline {
        return "1".into();
    }
    let quartile = |which| quartile(values, baseline, which);
    format!(
        "{:.2} ({:.2} to {:.2})",
        quartile(2),
        quartile(1),
        quartile(3)
    )
}

pub fn median_ratio(values: &[f64], baseline: &[f64]) -> f64 {
    quartile(values, baseline, 2)
}

fn quartile(values: &[f64], baseline: &[f64], which: usize) -> f64 {
    let mut ratios: Vec<f64> = values
        .iter()
        .zip(baseline)
        .map(|(value, base)| value / base)
        .collect();
    ratios.sort_by(f64::total_cmp);
    ratios[(ratios.len() - 1) * which / 4]
}

pub fn thousands(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

pub fn table(headings: &[&str], rows: &[Vec<String>]) -> String {
    let headings: Vec<String> = headings.iter().map(|heading| heading.to_string()).collect();
    let width = |column: usize| {
        rows.iter()
            .chain([&headings])
            .map(|row| row[column].len())
            .max()
            .unwrap_or(0)
    };
    let rule: Vec<String> = (0..headings.len())
        .map(|column| "-".repeat(width(column)))
        .collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .enumerate()
            .map(|(column, cell)| format!("| {cell:<0$} ", width(column)));
        cells.collect::<String>() + "|\n"
    };
    [&headings, &rule]
        .into_iter()
        .chain(rows)
        .map(line)
        .collect()
}

pub fn machine() -> Result<String> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
    let model = cpuinfo
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    Ok(format!(
        "*Measured on {} cores of {}, Linux {}.*",
        thread::available_parallelism()?,
        model.map_or("an unnamed processor", |(_, name)| name),
        release.split('.').take(2).collect::<Vec<_>>().join("."),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_pair_each_round_with_its_own_baseline() {
        let baseline = [1.0, 10.0, 100.0, 2.0, 4.0];
        assert_eq!(
            ratios(&[5.0, 10.0, 300.0, 4.0, 16.0], &baseline),
            "3.00 (2.00 to 4.00)"
        );
    }

    #[test]
    fn thousands_keep_their_zeros() {
        assert_eq!([thousands(999), thousands(7_043)], ["999", "7,043"]);
    }
}
