// The book's own search leads from a symptom to its troubleshooting entry.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openSite } from "./site.js";

/** How far down the results a reader is expected to look. */
const FIRST = 3;

/** What a reader types, and the entry under troubleshooting/ that answers it. */
const SYMPTOMS = [
  ["Assertion `!uv__is_closing(handle)' failed.", "crashes.html#uv_close-assertion-uv__is_closinghandle-failed"],
  ["uv_close: Assertion `0' failed.", "crashes.html#uv_close-assertion-0-failed"],
  ["Assertion `handle->flags & UV_HANDLE_CLOSING' failed.", "crashes.html#uv__finish_close-assertion-handle-flags--uv_handle_closing-failed"],
  ["reconnect", "crashes.html#uv__finish_close-assertion-handle-flags--uv_handle_closing-failed"],
  ["Assertion `fd > STDERR_FILENO' failed.", "crashes.html#uv__close-assertion-fd--stderr_fileno-failed"],
  ["Assertion `server->loop == client->loop' failed.", "crashes.html#uv_accept-assertion-server-loop--client-loop-failed"],
  ["uv__write_callbacks: Assertion `req->error != 0' failed.", "crashes.html#assertion-or-crash-in-uv__write-or-uv__write_callbacks-after-reusing-a-request"],
  ["reuse uv_write_t", "crashes.html#assertion-or-crash-in-uv__write-or-uv__write_callbacks-after-reusing-a-request"],
  ["Assertion `handle->recv_cb != NULL' failed.", "crashes.html#uv__udp_recvmsg-assertion-handle-recv_cb--null-failed"],
  ["Assertion `ctx->parent_handle->poll_ctx == ctx' failed.", "crashes.html#timer_cb-assertion-ctx-parent_handle-poll_ctx--ctx-failed"],
  ["abort stdin file", "crashes.html#abort-when-stdin-is-redirected-from-a-file"],
  ["uv__io_poll: Assertion `errno == EEXIST' failed.", "crashes.html#sigabrt-in-uv__io_poll-after-a-descriptor-was-closed"],
  ["SIGABRT uv__io_poll", "crashes.html#sigabrt-in-uv__io_poll-after-a-descriptor-was-closed"],
  ["panic in a function that cannot unwind", "crashes.html#panic-in-a-function-that-cannot-unwind"],
  ["exit status 141", "crashes.html#silent-exit-with-status-141-sigpipe-during-a-write"],
  ["ignored signal kills process", "crashes.html#an-ignored-signal-kills-the-process-after-uv_signal_stop"],
  ["connect timeout crash", "crashes.html#crash-in-the-connect-callback-after-a-timeout"],
  ["forked child crashes exit", "crashes.html#a-forked-child-crashes-or-hangs-in-exit"],
  ["crash threads", "crashes.html#random-crashes-or-wrong-counts-with-several-threads"],
  ["wrong in release build", "crashes.html#works-in-a-debug-build-wrong-with---release"],
  ["no field data _address", "crashes.html#the-build-fails-after-an-upgrade-no-field-data-available-field-is-_address"],
  ["attempt to compute 1_usize", "crashes.html#the-build-fails-after-an-upgrade-no-field-data-available-field-is-_address"],
  ["Invalid read of size 8 uv__run_closing_handles", "memory.html#invalid-read-or-segmentation-fault-segfault-in-uv__run_closing_handles"],
  ["segfault", "memory.html#invalid-read-or-segmentation-fault-segfault-in-uv__run_closing_handles"],
  ["segmentation fault", "memory.html#invalid-read-or-segmentation-fault-segfault-in-uv__run_closing_handles"],
  ["use after free timer", "memory.html#use-after-free-when-a-connection-with-a-timer-closes"],
  ["Invalid write uv__queue_insert_tail", "memory.html#invalid-write-in-uv__queue_insert_tail"],
  ["Invalid write uv__run_idle", "memory.html#invalid-write-in-uv__run_idle-after-a-close"],
  ["Invalid write uv__work_done", "memory.html#invalid-write-in-uv__work_done-after-uv_cancel"],
  ["uv_async_send invalid read", "memory.html#invalid-read-in-uv_async_send-on-another-thread"],
  ["nested uv_run", "memory.html#a-nested-uv_run-twice-in-one-stack-trace"],
  ["definitely lost", "memory.html#definitely-lost-a-memory-leak-on-every-uv_fs_-call"],
  ["memory leak", "memory.html#definitely-lost-a-memory-leak-on-every-uv_fs_-call"],
  ["still reachable", "memory.html#still-reachable-a-leak-from-uv_loop_init-or-uv_default_loop"],
  ["never exits", "running.html#the-program-never-exits-uv_run-does-not-return"],
  ["uv_run never returns", "running.html#the-program-never-exits-uv_run-does-not-return"],
  ["uv_run returns immediately", "running.html#the-program-exits-too-early-uv_run-returns-immediately"],
  ["uv_loop_close UV_EBUSY", "running.html#uv_loop_close-returns-uv_ebusy-resource-busy-or-locked"],
  ["resource busy or locked", "running.html#uv_loop_close-returns-uv_ebusy-resource-busy-or-locked"],
  ["port in use after uv_stop", "running.html#the-port-is-still-in-use-after-uv_stop"],
  ["uv_stop another thread", "running.html#uv_stop-or-uv_timer_start-from-another-thread-has-no-effect"],
  ["hangs on exit", "running.html#the-process-hangs-on-exit-after-main-has-returned"],
  ["100% CPU", "running.html#100-cpu-while-nothing-is-happening"],
  ["high cpu usage", "running.html#100-cpu-while-nothing-is-happening"],
  ["UV_ENOBUFS", "running.html#the-read-callback-gets-uv_enobufs-over-and-over"],
  ["poll callback fires forever", "running.html#a-poll-callback-fires-endlessly"],
  ["timer fires early", "callbacks.html#a-timer-fires-too-early"],
  ["repeating timer drift", "callbacks.html#a-repeating-timer-drifts-or-skips-ticks"],
  ["timers order diagram", "callbacks.html#timers-run-in-a-different-order-from-the-diagram"],
  ["prepare callback only once", "callbacks.html#a-prepare-or-check-callback-fires-only-once"],
  ["file callbacks stall", "callbacks.html#file-and-dns-callbacks-stall-while-jobs-run"],
  ["uv_async_send lost messages", "callbacks.html#uv_async_send-loses-messages-fewer-callbacks-than-sends"],
  ["file watcher stops", "callbacks.html#a-file-watcher-stops-firing-after-the-first-save"],
  ["fork", "callbacks.html#events-go-missing-after-fork"],
  ["garbage data", "io.html#the-peer-receives-garbage-or-corrupted-data-under-load"],
  ["truncated reply", "io.html#the-reply-is-truncated-or-writes-fail-with-uv_ecanceled"],
  ["write UV_ECANCELED", "io.html#the-reply-is-truncated-or-writes-fail-with-uv_ecanceled"],
  ["memory grows", "io.html#memory-grows-without-limit-with-a-slow-client"],
  ["messages split", "io.html#messages-arrive-split-or-joined-together"],
  ["every read is UV_EOF", "io.html#every-read-is-treated-as-uv_eof"],
  ["EOF data lost", "io.html#uv_eof-comes-too-early-and-data-is-lost"],
  ["detect disconnect", "io.html#a-dead-connection-is-not-detected-no-callback-after-the-peer-disconnects"],
  ["keepalive", "io.html#a-dead-connection-is-not-detected-no-callback-after-the-peer-disconnects"],
  ["server stops accepting", "io.html#the-server-stops-accepting-connections"],
  ["too many open files", "io.html#clients-are-dropped-with-no-error-or-too-many-open-files-emfile"],
  ["uv_pipe_bind address in use", "io.html#uv_pipe_bind-address-already-in-use-eaddrinuse-after-a-crash"],
  ["unix socket EADDRINUSE", "io.html#uv_pipe_bind-address-already-in-use-eaddrinuse-after-a-crash"],
  ["udp callback twice", "io.html#the-udp-receive-callback-fires-twice-with-nread-0"],
  ["udp broadcast permission denied", "io.html#a-udp-broadcast-fails-with-permission-denied-eacces"],
  ["file writes out of order", "io.html#file-writes-land-out-of-order"],
  ["uv_fs_write incomplete", "io.html#uv_fs_write-succeeds-but-the-file-is-incomplete"],
  ["output cut short", "children.html#a-childs-output-is-cut-short"],
  ["child hangs", "children.html#a-child-hangs-and-never-exits"],
  ["child output buffered", "children.html#a-childs-output-is-delayed-until-it-exits"],
  ["zombie", "children.html#zombie-defunct-child-processes-pile-up"],
  ["defunct", "children.html#zombie-defunct-child-processes-pile-up"],
  ["uv_spawn leak", "children.html#a-leak-or-a-lost-handle-after-uv_spawn-fails"],
  ["blocking after uv_spawn", "children.html#the-loop-blocks-in-a-read-or-write-after-uv_spawn"],
  ["SIGCHLD handler", "children.html#a-sigchld-handler-stops-working-after-uv_spawn"],
  ["killed child exit status 0", "children.html#a-child-that-crashed-or-was-killed-has-exit-status-0"],
  ["/dev/stdout: No such device or address", "children.html#a-child-cannot-open-devstdout-or-devstdin-no-such-device-or-address"],
  ["uv_spawn UV_ENOENT", "children.html#uv_spawn-gives-uv_enoent-for-a-command-that-works-in-the-shell"],
  ["terminal no echo", "children.html#the-terminal-is-left-in-raw-mode-with-no-echo"],
  ["failed printing to stdout", "children.html#failed-printing-to-stdout-resource-temporarily-unavailable-eagain-os-error-11"],
  ["resource temporarily unavailable", "children.html#failed-printing-to-stdout-resource-temporarily-unavailable-eagain-os-error-11"],
  ["serial port", "children.html#no-handle-for-a-serial-port-and-no-call-to-set-its-baud-rate"],
  ["baud rate", "children.html#no-handle-for-a-serial-port-and-no-call-to-set-its-baud-rate"],
];

const site = await openSite();
after(site.close);
const { page } = await site.visit("troubleshooting/index.html");

/**
 * @param {string} selector
 * @returns {Promise<string[]>} Where those links lead, relative to troubleshooting/ if they are in it.
 */
async function targets(selector) {
  const links = await page.locator(selector).evaluateAll((all) => all.map((link) => link.href));
  return links.map((link) => new URL(link)).map((url) => url.pathname.replace("/troubleshooting/", "") + url.hash);
}

/**
 * @param {string} words
 * @returns {Promise<string[]>} The results, best first.
 */
async function search(words) {
  const bar = page.locator("#mdbook-searchbar");
  if (!(await bar.isVisible())) await page.keyboard.press("s");
  await bar.fill(words);
  // mdBook searches when a key is released.
  await bar.press("End");
  await page.locator("#mdbook-searchresults-header").getByText(`for '${words}'`).waitFor();
  return targets("#mdbook-searchresults a");
}

test("every entry has a symptom to search for", async () => {
  assert.deepEqual(new Set(SYMPTOMS.map(([, entry]) => entry)), new Set(await targets("main li a")));
});

for (const [words, entry] of SYMPTOMS) {
  test(`searching for "${words}" finds its entry`, async () => {
    const results = await search(words);
    assert.ok(results.slice(0, FIRST).includes(entry), `ranked ${results.indexOf(entry) + 1}, after ${results.slice(0, FIRST)}`);
  });
}
