//! A request that is still in flight when its loop is dropped.

#![forbid(unsafe_code)]

use tiny_uv::Loop;

fn main() -> std::io::Result<()> {
    let event_loop = Loop::new()?;
    event_loop.random(vec![0; 32], |bytes| {
        let bytes = bytes.expect("the system has random bytes");
        println!("{} bytes, still zero: {}", bytes.len(), bytes == [0; 32]);
    })?;
    println!("dropping the loop");
    drop(event_loop);
    println!("dropped");
    Ok(())
}
