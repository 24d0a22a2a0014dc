//! The same check as an ordinary test: `cargo test --release` in this package.
use dalek_example::public_key;

#[test]
fn deriving_a_public_key() {
    let mut secret = [7; 32];
    isotrace::classify(&mut secret);
    assert_ne!(isotrace::declassified(public_key(&secret)), [0; 32]);
}
