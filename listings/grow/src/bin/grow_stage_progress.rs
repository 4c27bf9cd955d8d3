//! The server of chapter 5, which reports a job's progress.

fn main() -> std::process::ExitCode {
    let on_client = &[grow::batch::attach, grow::quiet::attach];
    grow::run(on_client, |reply, word, rest| match word {
        "echo" => reply.finish(rest),
        "primes" => grow::progress::primes(reply, rest),
        "after" => grow::later::after(reply, rest),
        "quit" => grow::quit(reply),
        _ => reply.finish(format!("error: unknown command {word:?}")),
    })
}
