//! A listing is one file, so the listings repeat their helpers. The copies must not drift apart.

use std::collections::BTreeMap;
use std::path::Path;

use preprocessor::Book;
use regex_lite::Regex;

/// Names that each program uses for a job of its own. As with callbacks, named `on_…`, two of
/// these are copies only if they have the same description too.
const OWN: &[&str] = &[
    "close",
    "close_if_open",
    "say",
    "timeout_ms",
    "complain",
    "demo",
    "echo",
    "job",
    "listen",
    "main",
    "run",
    "send",
    "serve",
    "start",
    "write",
];

/// Each group of copies whose bodies differ, with the programs that have each version.
fn differences(programs: &[(String, String)]) -> Vec<String> {
    let function = r#"(?m)((?:^///.*\n)*)((?:^#\[.*\n)*^(?:unsafe )?(?:extern "C" )?fn (\w+)[^{]*)((?s:.*?)^\})"#;
    let function = Regex::new(function).unwrap();
    let mut copies = BTreeMap::<String, BTreeMap<String, Vec<&str>>>::new();
    for (program, source) in programs {
        for found in function.captures_iter(source) {
            let (_, [documentation, signature, name, body]) = found.extract();
            let key = if !OWN.contains(&name) && !name.starts_with("on_") {
                signature.to_owned()
            } else if documentation.is_empty() || documentation.starts_with("/// # Safety") {
                continue;
            } else {
                format!("{documentation}{signature}")
            };
            let versions = copies.entry(key).or_default();
            versions.entry(body.to_owned()).or_default().push(program);
        }
    }
    copies.retain(|_, versions| versions.len() > 1);
    let groups = copies.into_iter();
    groups
        .map(|(key, versions)| format!("{key}differs: {:?}", versions.values()))
        .collect()
}

#[test]
fn functions_with_one_signature_have_one_body() {
    let programs = Book::new(Path::new(env!("CARGO_MANIFEST_DIR"))).programs();
    let programs: Vec<_> = (programs.unwrap().into_iter())
        .map(|program| (program.name.clone(), program.source().unwrap()))
        .collect();
    let found = differences(&programs);
    assert!(found.is_empty(), "{}", found.join("\n\n"));

    let mut changed = programs.clone();
    let has_helper = |(_, source): &&mut (_, String)| source.contains("fn uv_error(");
    let (name, source) = changed.iter_mut().find(has_helper).unwrap();
    *source = source.replace("uv_strerror_r(", "uv_err_name_r(");
    let name = name.clone();
    assert!(differences(&changed).concat().contains(&name));
}
