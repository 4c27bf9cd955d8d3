//! The server of chapter 6, which gives a file's size and first line.

fn main() -> std::process::ExitCode {
    let on_client = &[grow::batch::attach, grow::quiet::attach];
    grow::run(on_client, |reply, word, rest| match word {
        "echo" => reply.finish(rest),
        "primes" => grow::progress::primes(reply, rest),
        "after" => grow::later::after(reply, rest),
        "file" => grow::file::file(reply, rest),
        "quit" => grow::quit(reply),
        _ => reply.finish(format!("error: unknown command {word:?}")),
    })
}
