//! Writes the C header for some Rust files: `headers HEADER SOURCE...`.

use std::env;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args_os().skip(1);
    let header = arguments.next().ok_or("usage: headers HEADER SOURCE...")?;
    // ANCHOR: generate
    let builder = cbindgen::Builder::new()
        .with_language(cbindgen::Language::C)
        .with_cpp_compat(true)
        .with_pragma_once(true)
        .with_documentation(false)
        .with_no_includes()
        .with_sys_include("uv.h")
        .include_item("Stats");
    let builder = arguments.fold(builder, |builder, source| builder.with_src(source));
    builder.generate()?.write_to_file(header);
    // ANCHOR_END: generate
    Ok(())
}
