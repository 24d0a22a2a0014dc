//! The same check as an ordinary test: `cargo test --release --features leak` in this package.
use subtle_example::tags_equal;

#[test]
fn a_wrong_tag_is_rejected() {
    let mut tag = [7; 32];
    isotrace::name("tag", &tag);
    isotrace::classify(&mut tag);
    let mut guess = [7; 32];
    guess[31] = 8;
    assert!(!isotrace::declassified(tags_equal(&tag, &guess)));
}
