//! The add-ons' tests again, in the newest Node. They are built against the header of the usual one.

use anyhow::Result;

use crate::conda;
use crate::shell::{installed, workspace};
use crate::suite::{self, Binary};
use crate::timing::announce;

const VERSION: &str = "=26";

pub fn test(binaries: &[Binary]) -> Result<()> {
    let folder = installed("newest-node");
    let node = folder.join("bin/node");
    if !node.is_file() {
        if !conda::is_available() {
            eprintln!("NOT CHECKED: Node {VERSION}, since there is no micromamba to install it");
            return Ok(());
        }
        conda::install_in(&folder, "nodejs", VERSION, &[])?;
    }
    announce("the add-ons in the newest Node");
    let target = workspace()?.target_directory;
    let jobs = binaries
        .iter()
        .filter(|it| it.name == "node")
        .map(|binary| {
            let mut job = binary.command();
            job.args(["--ignored", "in_node"]);
            job.env("TEST_NODE", &node).env("CARGO_TARGET_DIR", &target);
            job
        });
    suite::run_all(jobs, 2)
}
