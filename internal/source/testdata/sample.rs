//! PROSE
#![deny(warnings, rust_2018_idioms)]
#![forbid(unsafe_code)]
#![allow(dead_code)]
/* PROSE /* PROSE */ PROSE */
const LIMIT: usize = unplaced_const();
const fn unplaced_const() -> usize { 2 }
trait Shape { fn area(&self) -> i32; fn hit_default(&self) -> char { '}' } }
struct Unit<const N: usize>;
impl Shape for i32 { fn area(&self) -> i32 { -self } }
#[inline]
fn hit_generic<'a, F: Fn(&'a str) -> [u8; 2]>(a: &'a str, _: F) -> (&'a str, Unit<{ 1 + 1 }>) where F: Copy {
    #![allow(unused)]
    fn hit_nested() {}
    hit_nested();
    (a, Unit)
}
async fn miss_async() {}
fn main() { println!("{} {} {}", hit_generic(r#"" // kept"#, |_| [0; LIMIT]).0, 1.hit_default(), 1.area()); }
