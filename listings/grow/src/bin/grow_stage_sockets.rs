//! The server of chapter 7, which can hang up on one client.

fn main() -> std::process::ExitCode {
    let on_client = &[grow::batch::attach, grow::quiet::attach];
    grow::run(on_client, |reply, word, rest| match word {
        "echo" => reply.finish(rest),
        "primes" => grow::progress::primes(reply, rest),
        "after" => grow::later::after(reply, rest),
        "file" => grow::file::file(reply, rest),
        "bye" => {
            reply.finish("bye");
            reply.client.hang_up();
        }
        "quit" => grow::quit(reply),
        _ => reply.finish(format!("error: unknown command {word:?}")),
    })
}
