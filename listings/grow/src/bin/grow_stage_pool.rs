//! The server of chapter 4, which counts primes on the thread pool.

fn main() -> std::process::ExitCode {
    let on_client = &[grow::batch::attach, grow::quiet::attach];
    grow::run(on_client, |reply, word, rest| match word {
        "echo" => reply.finish(rest),
        "primes" => grow::pool::primes(reply, rest),
        "after" => grow::later::after(reply, rest),
        "quit" => grow::quit(reply),
        _ => reply.finish(format!("error: unknown command {word:?}")),
    })
}
