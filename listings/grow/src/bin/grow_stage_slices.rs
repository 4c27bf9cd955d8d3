//! The server of chapter 2, which counts primes in slices, and batches its replies.

fn main() -> std::process::ExitCode {
    grow::run(&[grow::batch::attach], |reply, word, rest| match word {
        "echo" => reply.finish(rest),
        "primes" => grow::slices::primes(reply, rest),
        "quit" => grow::quit(reply),
        _ => reply.finish(format!("error: unknown command {word:?}")),
    })
}
