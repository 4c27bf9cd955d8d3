//! What `async_channel`'s transcript must leave open: the order of its producers' lines.

use testkit::Run;

pub fn each_producers_lines_come_once_and_in_order() {
    let output = testkit::command(env!("CARGO_BIN_EXE_async_channel"))
        .run()
        .success();
    for name in ['a', 'b', 'c'] {
        let prefix = format!("producer {name}: step ");
        let steps: Vec<_> = output
            .lines()
            .filter_map(|line| line.strip_prefix(&prefix))
            .collect();
        assert_eq!(steps, ["1", "2", "3"], "{output}");
    }
}
