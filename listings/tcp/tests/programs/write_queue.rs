//! The sizes that the transcript of `tcp_write_queue` has to mask.

use testkit::{Run, command};

#[test]
#[cfg_attr(
    not(unix),
    ignore = "Unix only: Windows takes a write whole or not at all"
)]
fn the_kernel_takes_part_of_the_large_write_and_none_of_the_last() {
    let program = env!("CARGO_BIN_EXE_tcp_write_queue");
    let output = command(program).run().success();
    let size = |line: &str| {
        line.strip_suffix(" bytes queued")?
            .rsplit(' ')
            .next()?
            .parse()
            .ok()
    };
    let sizes: Vec<usize> = output.lines().filter_map(size).collect();
    assert!((1..32_000_000).contains(&sizes[1]), "{output}");
    assert_eq!(sizes, [0, sizes[1], sizes[1] + 5]);
}
