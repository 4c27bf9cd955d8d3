//! What the chapter says of a running Node.

use std::process::{Command, Stdio};

use testkit::Run;

/// Profiles a sleep, and prints how many samples were labelled idle.
const PROFILE_A_SLEEP: &str = r#"
    const session = new (require("node:inspector").Session)();
    session.connect();
    session.post("Profiler.enable");
    session.post("Profiler.start");
    setTimeout(() => session.post("Profiler.stop", (_, { profile }) => {
        const idle = profile.nodes.find((node) => node.callFrame.functionName === "(idle)");
        console.log(String(idle?.hitCount ?? 0));
    }), 500);
"#;

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn a_sleeping_node_is_sampled_as_idle() {
    let mut node = Command::new("node");
    node.args(["-e", PROFILE_A_SLEEP]).stdout(Stdio::piped());
    let samples: u32 = node.run().success().trim().parse().unwrap();
    assert!(samples > 0);
}
