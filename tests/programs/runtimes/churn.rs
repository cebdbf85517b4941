//! Threads that allocate and panic. With an argument, a stack overflow, which Rust's own handler reports.
use std::sync::{Arc, Mutex};
use std::{env, panic, process::Command, thread};

#[inline(never)]
fn count_digits() -> usize {
    (0..2_000_000).map(|number: u32| number.to_string().len()).sum()
}

fn descend(depth: u64) -> u64 {
    if depth == u64::MAX {
        return 0;
    }
    let below = descend(depth + 1);
    unsafe { std::ptr::read_volatile(&below) + 1 }
}

fn main() {
    if env::args().count() > 1 {
        println!("{}", thread::spawn(|| descend(0)).join().unwrap());
    }
    panic::set_hook(Box::new(|_| {}));
    let total = Arc::new(Mutex::new(0));
    let start = |total: Arc<Mutex<usize>>| {
        thread::spawn(move || {
            *total.lock().unwrap() += count_digits();
            panic!();
        })
    };
    let threads: Vec<_> = (0..2).map(|_| start(total.clone())).collect();
    let panics = threads.into_iter().filter_map(|thread| thread.join().err()).count();
    let child = Command::new("sh").args(["-c", "exit 7"]).status().unwrap();
    println!("{} {} {}", total.lock().unwrap(), panics, child.code().unwrap());
}
