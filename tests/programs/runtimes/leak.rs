// Leaks in `remember`, which has several callers, though after the start only one of them calls it.
use std::collections::HashMap;

type Pages = HashMap<usize, Box<[u8; 16384]>>;

#[inline(never)]
fn remember(pages: &mut Pages) {
    pages.insert(pages.len(), Box::new([1; 16384]));
}

macro_rules! caller {
    ($name:ident, $count:expr) => {
        #[inline(never)]
        fn $name(pages: &mut Pages) {
            for _ in 0..$count {
                remember(pages);
            }
        }
    };
}
caller!(load, 17);
caller!(restore, 18);
caller!(migrate, 19);
caller!(serve, 16);

fn main() {
    let mut pages = Pages::new();
    load(&mut pages);
    restore(&mut pages);
    migrate(&mut pages);
    for _ in 0..3000 {
        serve(&mut pages);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
