//! Stable Rust has no `cfg` for Thumb-1, whose cores need a request sequence of their own.

const THUMB_1: [&str; 4] = ["thumbv4t-", "thumbv5te-", "thumbv6m-", "thumbv8m.base-"];

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rustc-check-cfg=cfg(thumb_1)");
    let target = std::env::var("TARGET").expect("cargo sets TARGET");
    if THUMB_1.iter().any(|prefix| target.starts_with(prefix)) {
        println!("cargo:rustc-cfg=thumb_1");
    }
}
