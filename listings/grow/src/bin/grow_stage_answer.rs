//! The server of chapter 1, which answers, and quits.

fn main() -> std::process::ExitCode {
    grow::run(&[], |reply, word, rest| match word {
        "echo" => reply.finish(rest),
        "quit" => grow::quit(reply),
        _ => reply.finish(format!("error: unknown command {word:?}")),
    })
}
