//! What `await_uv` promises. A lost wake-up or a starved loop shows as a hang.

mod combinators;
mod control;
mod dropping;
mod edges;
mod fairness;
mod files;
mod pipes;
mod random;
mod recipes;
#[cfg(unix)]
mod siblings;
mod sockets;
#[path = "../../../safe-uv/tests/system/mod.rs"]
mod system;
mod tasks;
mod wakers;

use std::cell::Cell;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use await_uv::{TcpListener, TcpStream, block_on, yield_now};
use futures::try_join;
use testkit::pattern;

const MOMENT: Duration = Duration::from_millis(2);
const FOREVER: Duration = Duration::MAX;
/// More than the kernel's buffers hold for one connection.
const FLOOD: usize = 16 << 20;

fn run<T: 'static>(future: impl Future<Output = T> + 'static) -> T {
    block_on(future).unwrap()
}

fn shared<T>(value: T) -> (Rc<Cell<T>>, Rc<Cell<T>>) {
    let cell = Rc::new(Cell::new(value));
    (Rc::clone(&cell), cell)
}

/// Lets the loop go round a few times.
async fn turns() {
    for _ in 0..4 {
        yield_now().await;
    }
}

/// Starts `future`, and drops it while it waits.
async fn abandon(future: impl Future) {
    turns().await; // A fresh budget, so that the first poll gets as far as libuv.
    assert!(futures::poll!(std::pin::pin!(future)).is_pending());
}

fn listener() -> TcpListener {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap()
}

async fn connection() -> (TcpStream, TcpStream) {
    let mut listener = listener();
    let address = listener.local_addr().unwrap();
    try_join!(TcpStream::connect(address), listener.accept()).unwrap()
}

async fn read_to_end(stream: &mut TcpStream) -> Vec<u8> {
    let mut all = Vec::new();
    while let Some(bytes) = stream.read().await.unwrap() {
        all.extend_from_slice(&bytes);
    }
    all
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

testkit::scenarios![
    tasks::sleep_waits_for_its_own_delay,
    tasks::timeout_prefers_a_ready_value,
    tasks::a_job_runs_on_another_thread,
    tasks::a_signal_is_kept_until_it_is_awaited,
    tasks::a_group_waits_for_its_last_task,
    tasks::a_nested_block_on_is_refused,
    tasks::a_panic_comes_out_of_block_on_and_drops_the_other_tasks,
    tasks::leftover_tasks_are_dropped_and_their_destructors_may_spawn,
    tasks::a_task_or_a_job_may_exit,
    control::a_panic_ends_its_own_task_and_reaches_whoever_waits,
    control::an_abort_drops_only_its_own_task_and_keeps_a_result,
    control::an_aborted_job_that_has_not_started_never_runs,
    control::sleeps_all_end_and_none_early,
    control::a_sleep_can_be_reset_either_way_and_after_its_end,
    control::ticks_do_not_drift,
    control::a_guest_keeps_its_host_only_for_tasks_that_are_referenced,
    control::a_guest_may_be_dropped_by_its_own_task,
    sockets::both_halves_work_at_once,
    sockets::an_adapter_gives_back_what_it_has_not_read,
    sockets::datagrams_keep_their_order_whether_or_not_a_receiver_waits,
    sockets::connections_that_arrive_together_are_all_accepted,
    sockets::listeners_that_share_a_port_each_get_connections,
    sockets::a_port_above_65535_is_not_wrapped,
    sockets::a_refused_connection_is_an_error,
    // Under Wine, a socket that is closed to cause a reset sends an ordinary end first.
    #[cfg(unix)]
    sockets::a_reset_is_an_error_for_reads_and_writes,
    sockets::the_end_is_reported_every_time,
    sockets::a_kept_chunk_is_not_overwritten,
    sockets::a_stream_that_outlives_its_loop_fails,
    sockets::none_is_made_outside_block_on,
    #[cfg(unix)]
    sockets::a_write_that_is_too_long_sends_nothing,
    pipes::a_childs_output_is_collected,
    pipes::a_dropped_wait_loses_no_status_and_a_dropped_child_leaves_no_zombie,
    pipes::a_child_that_is_not_read_holds_up_its_writer_and_loses_nothing,
    pipes::the_adapter_carries_lines_and_a_flood_and_then_the_end,
    pipes::what_is_always_ready_still_yields,
    #[cfg(unix)]
    pipes::a_dropped_accept_on_a_unix_socket_loses_no_connection,
    #[cfg(unix)]
    pipes::a_terminal_gives_single_keys,
    dropping::a_dropped_read_loses_no_bytes,
    dropping::a_dropped_write_is_sent_whole_or_not_at_all,
    dropping::a_stream_may_go_while_libuv_holds_its_write,
    dropping::a_dropped_accept_loses_no_connection,
    #[cfg(unix)]
    dropping::a_dropped_connect_closes_its_socket,
    dropping::a_dropped_sleep_wakes_nobody,
    dropping::a_dropped_job_finishes_and_its_result_is_dropped,
    dropping::block_on_waits_for_a_running_job,
    recipes::no_datagram_is_lost_to_a_dropped_or_a_second_receiver,
    #[cfg(unix)]
    recipes::a_descriptor_waits_in_both_directions,
    recipes::dropped_file_futures_keep_their_bytes_and_their_order,
    files::a_tree_is_made_copied_and_removed,
    files::a_reader_that_never_waits_still_yields,
    #[cfg(target_os = "linux")]
    files::what_is_cached_skips_the_pool_and_what_is_partly_cached_comes_whole,
    #[cfg(target_os = "linux")]
    files::only_local_regular_files_skip_the_pool,
    recipes::changes_wait_for_the_task,
    #[cfg(target_os = "linux")]
    recipes::a_flood_of_changes_is_summed_up,
    recipes::lookups_and_random_bytes_may_be_dropped,
    recipes::what_outlives_its_loop_fails_and_starves_nothing,
    recipes::what_is_pending_when_its_loop_ends_fails_or_goes_on,
    #[cfg(unix)]
    siblings::keep_what_a_dropped_read_would_have_had,
    #[cfg(unix)]
    siblings::fail_a_read_that_outlives_its_loop,
    #[cfg(unix)]
    siblings::deliver_what_the_adapter_accepted_and_no_more,
    #[cfg(unix)]
    siblings::can_be_shut_down_after_a_dropped_shutdown,
    #[cfg(unix)]
    siblings::are_read_after_the_end_as_std_reads_them,
    edges::the_end_of_a_loop_wakes_a_sleep_in_a_set,
    edges::the_end_of_a_loop_wakes_a_read_in_a_set,
    edges::a_yield_in_a_set_gives_the_loop_a_turn,
    edges::a_waker_that_panics_loses_no_other_wake,
    edges::a_host_that_panics_before_a_batch_loses_no_task,
    edges::several_panics_at_the_end_do_not_abort,
    #[cfg(unix)]
    edges::a_connection_that_is_handed_on_keeps_its_unread_bytes,
    wakers::many_wakes_make_one_poll,
    #[cfg(target_os = "linux")]
    wakers::a_wake_on_the_loops_thread_makes_no_system_call,
    wakers::the_latest_waker_is_the_one_woken,
    wakers::a_finished_tasks_waker_does_not_wake_its_successor,
    wakers::a_waker_of_an_earlier_loop_does_not_wake_this_one,
    wakers::wakes_may_race_the_end_of_the_loop,
    fairness::a_task_that_always_wakes_itself_starves_nothing,
    fairness::tasks_that_wake_each_other_starve_nothing,
    fairness::a_writer_that_never_waits_still_yields,
    fairness::a_future_that_is_always_ready_starves_no_adapter_beside_it,
    #[cfg(target_os = "linux")]
    fairness::a_loop_with_no_ready_task_sleeps,
    random::futures_that_never_wait_starve_nothing,
    random::block_on_works_while_a_thread_ends,
    combinators::join_runs_its_futures_together,
    combinators::select_takes_the_first,
    combinators::futures_unordered_brings_its_own_wakers,
    combinators::a_channel_fed_by_another_thread_loses_no_wake_up,
];

/// Panics without a message on standard error.
fn fail() {
    std::panic::resume_unwind(Box::new("on purpose"));
}
