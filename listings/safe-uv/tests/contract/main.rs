//! The contract in the crate's documentation, with a module for each subject.

mod adopting;
mod callbacks;
mod children;
mod dropping;
mod exiting;
mod files;
mod guests;
mod panics;
#[cfg(unix)]
mod pipes;
#[cfg(unix)]
mod polling;
mod pool;
mod raw;
mod sending_files;
#[cfg(unix)]
mod signals;
mod standard;
mod support;
#[path = "../system/mod.rs"]
mod system;
mod tcp;
#[cfg(unix)]
mod terminals;
mod threads;
mod udp;
mod watches;

testkit::scenarios![
    adopting::a_listener_and_a_stream_from_std_talk,
    adopting::a_udp_socket_keeps_its_port_to_itself_and_has_options,
    adopting::a_name_connects_or_gives_the_last_error,
    #[cfg(unix)]
    adopting::a_borrowed_descriptor_outlives_a_close_and_reaches_no_other_socket,
    #[cfg(unix)]
    adopting::a_unix_listener_leaves_a_file_that_it_did_not_make,
    dropping::memory_goes_in_the_close_callback,
    dropping::handles_and_the_loop_go_in_any_order,
    dropping::a_handle_that_outlives_its_loop_refuses_to_start,
    dropping::a_forgotten_handle_is_still_closed,
    dropping::a_forgotten_loop_leaves_its_handles_usable,
    dropping::a_destructor_may_drop_the_loop,
    dropping::a_signal_may_be_dropped_before_its_delivery,
    dropping::a_signal_may_close_in_its_callback_with_another_on_its_way,
    dropping::ten_thousand_loops_leave_nothing,
    #[cfg(unix)]
    dropping::a_loop_without_descriptors_is_an_error,
    callbacks::may_drop_their_own_handle,
    callbacks::may_restart_their_own_handle,
    callbacks::may_replace_themselves,
    callbacks::cannot_nest_a_run,
    callbacks::can_be_run_one_turn_at_a_time,
    callbacks::may_run_another_loop,
    callbacks::come_in_the_order_of_the_phases,
    callbacks::wait_for_a_delay_counted_from_the_call,
    callbacks::never_come_early,
    callbacks::of_timers_that_are_always_due_starve_nothing,
    callbacks::are_refused_for_signals_that_cannot_be_watched,
    #[cfg(unix)]
    signals::of_a_forked_child_do_not_reach_the_parent,
    #[cfg(unix)]
    signals::get_their_earlier_action_back_from_the_last_watcher,
    #[cfg(unix)]
    signals::arrive_even_if_they_were_blocked,
    #[cfg(unix)]
    signals::can_be_raised_and_are_not_ignored_while_watched,
    #[cfg(unix)]
    signals::all_arrive_after_a_flood_and_so_does_a_childs_exit,
    #[cfg(unix)]
    signals::that_were_ignored_are_never_fatal_while_watchers_come_and_go,
    exiting::from_a_job_keeps_its_status,
    exiting::waits_for_no_job,
    exiting::with_a_thread_local_loop_and_a_job_ends,
    exiting::is_not_aborted_by_loops_on_other_threads,
    guests::leave_the_hosts_loop_and_handles_alone,
    guests::go_only_after_their_last_job,
    guests::may_be_dropped_by_their_own_callback,
    #[cfg(unix)]
    guests::survive_a_host_that_closes_their_handles,
    guests::hand_panics_to_on_panic,
    guests::come_one_to_a_loop_and_beside_ordinary_loops,
    guests::serve_tcp_and_cancel_its_requests,
    files::reads_and_writes_use_the_position_or_an_offset,
    files::names_are_made_listed_moved_and_removed,
    files::bad_arguments_are_refused_and_change_nothing,
    files::a_descriptor_outlives_its_requests_and_no_more,
    #[cfg(unix)]
    files::a_short_write_is_an_error,
    #[cfg(unix)]
    polling::closing_closes_the_file_but_keeps_the_number_that_was_lent,
    #[cfg(unix)]
    polling::a_spawn_leaves_a_duplicate_non_blocking,
    #[cfg(unix)]
    polling::duplicates_are_polled_apart,
    #[cfg(unix)]
    polling::an_error_counts_as_ready_every_time,
    #[cfg(target_os = "linux")]
    polling::a_regular_file_is_refused_and_closed,
    pool::names_are_found_both_ways,
    pool::random_bytes_fill_the_buffer,
    pool::a_panic_in_an_answer_comes_out_of_run,
    pool::dropping_the_loop_cancels_every_kind,
    #[cfg(unix)]
    pool::an_exit_waits_for_no_read,
    #[cfg(unix)]
    pool::an_exit_is_not_aborted_by_polling_on_another_thread,
    raw::the_loops_drop_closes_a_users_handles_and_ignores_their_data,
    raw::a_handle_lends_its_pointer_while_it_is_open,
    udp::datagrams_arrive_whole_with_their_sender,
    udp::stopping_and_panicking_lose_no_datagram,
    #[cfg(target_os = "linux")]
    udp::a_refusal_reaches_a_socket_that_only_sends,
    #[cfg(target_os = "linux")]
    udp::receiving_goes_on_after_an_error,
    udp::a_send_reports_after_a_close_but_not_after_the_loops_drop,
    watches::an_event_names_the_entry_and_may_close_and_panic,
    #[cfg(target_os = "linux")]
    watches::a_callback_that_changes_what_it_watches_starves_nothing,
    #[cfg(target_os = "linux")]
    watches::each_watch_calls_a_file_by_its_own_name,
    #[cfg(target_os = "linux")]
    watches::every_watch_hears_that_changes_were_lost,
    watches::polling_follows_a_name_through_its_absence,
    watches::polling_may_be_replaced_at_any_moment,
    panics::in_a_callback_come_out_of_run,
    panics::in_a_job_come_out_of_run,
    panics::in_a_destructor_come_out_of_run_or_drop,
    panics::after_the_first_are_dropped_even_if_that_panics,
    panics::in_a_receiver_lose_no_other_message,
    tcp::a_write_owns_its_bytes_and_shows_backpressure,
    tcp::closing_cancels_what_has_not_finished,
    tcp::dropping_the_loop_drops_requests_uncalled,
    tcp::writes_and_reads_may_start_before_the_connection,
    tcp::early_writes_keep_their_order_and_an_early_read_can_be_stopped,
    tcp::shutdown_before_the_connection_is_refused,
    tcp::a_failed_connect_leaves_nothing_waiting,
    tcp::reading_after_the_end_finds_the_end_again,
    tcp::a_hang_up_seen_before_reading_starts_loses_no_bytes,
    #[cfg(target_os = "linux")]
    tcp::a_hang_up_seen_in_several_batches_loses_no_bytes,
    tcp::writing_to_a_peer_that_has_gone_is_an_error,
    // Under Wine, a socket that is closed to cause a reset sends an ordinary end first.
    #[cfg(unix)]
    tcp::a_reset_is_an_error,
    #[cfg(unix)]
    tcp::resuming_in_the_last_callback_repeats_the_end_but_not_an_error,
    tcp::a_connection_waits_until_it_is_accepted,
    #[cfg(unix)]
    pipes::refuse_a_file,
    #[cfg(unix)]
    pipes::carry_connections_only_if_opened_for_that,
    #[cfg(unix)]
    pipes::close_the_connections_that_are_on_their_way_when_the_loop_goes,
    #[cfg(unix)]
    pipes::end_once_though_the_end_comes_without_a_read,
    #[cfg(unix)]
    pipes::lose_no_bytes_to_a_hang_up_seen_before_reading_starts,
    #[cfg(unix)]
    pipes::connect_through_a_listener_that_removes_its_file,
    #[cfg(unix)]
    pipes::have_a_listener_that_spares_its_successors_file,
    #[cfg(unix)]
    pipes::refuse_a_write_that_libuv_would_cut_short,
    #[cfg(unix)]
    terminals::read_single_keys_until_a_panic_restores_them,
    #[cfg(unix)]
    terminals::take_turns_in_raw_mode,
    #[cfg(unix)]
    terminals::stay_raw_when_an_earlier_handle_closes,
    #[cfg(unix)]
    terminals::are_restored_at_exit,
    #[cfg(unix)]
    terminals::keep_their_flags_and_nothing_else_is_one,
    standard::may_be_files_or_nothing,
    standard::may_be_pipes,
    #[cfg(unix)]
    standard::take_no_input_that_comes_after_a_drop,
    #[cfg(unix)]
    standard::keep_their_flags_whatever_those_are,
    standard::that_have_stalled_hold_up_neither_the_loop_nor_the_exit,
    standard::survive_a_panic_and_outlive_their_loop,
    children::get_their_arguments_environment_and_directory,
    children::see_the_end_of_their_input_after_a_shutdown,
    children::that_cannot_start_leave_nothing,
    #[cfg(unix)]
    children::are_not_found_on_a_path_that_is_too_long,
    children::can_be_killed_and_their_callback_may_panic,
    children::that_are_dropped_delay_nothing_and_leave_no_zombie,
    #[cfg(unix)]
    children::that_end_together_may_close_each_other,
    #[cfg(target_os = "linux")]
    children::are_heard_though_sigchld_was_blocked_and_ignored,
    #[cfg(unix)]
    children::have_a_group_that_outlives_them,
    #[cfg(target_os = "linux")]
    children::have_descendants_that_are_found_outside_the_group,
    #[cfg(target_os = "linux")]
    children::do_not_include_the_orphans_of_a_stranger,
    #[cfg(target_os = "linux")]
    children::are_not_taken_for_gone_while_no_descriptor_is_free,
    #[cfg(target_os = "linux")]
    children::are_adopted_when_their_parent_ends_but_strangers_are_spared,
    sending_files::a_full_socket_holds_no_thread_and_the_count_is_what_arrives,
    #[cfg(target_os = "linux")]
    sending_files::a_head_is_not_held_back_for_a_file_that_has_ended,
    sending_files::a_stream_that_is_connecting_has_no_sender,
    sending_files::a_sender_neither_keeps_its_socket_nor_reaches_the_next_one,
    threads::a_job_runs_on_the_pool_and_reports_on_the_loop,
    threads::dropping_the_loop_waits_for_a_running_job,
    threads::dropping_the_loop_does_not_wait_for_a_turn_on_the_pool,
    threads::messages_arrive_in_order_until_the_last_sender_goes,
    threads::a_sender_may_outlive_the_loop,
    threads::a_send_fails_once_the_loops_drop_has_closed_the_receiver,
];
