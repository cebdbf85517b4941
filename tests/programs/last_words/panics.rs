//! Panics with a message that is made at run time.
fn main() {
    panic!("no shelf {}", std::env::args().count());
}
