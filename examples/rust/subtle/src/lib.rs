//! Comparing a tag with `subtle`. The feature `leak` compares with an early exit instead.
//!
//! ```sh
//! isotrace check examples/rust/subtle/Cargo.toml --features leak
//! ```
#![no_std]

use subtle::ConstantTimeEq;

pub fn tags_equal(a: &[u8; 32], b: &[u8; 32]) -> bool {
    if cfg!(feature = "leak") {
        a.iter().zip(b).all(|(x, y)| x == y)
    } else {
        a.ct_eq(b).into()
    }
}

isotrace::target!(tags_equal);
