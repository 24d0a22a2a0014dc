//! `cargo test --release` in this package's folder checks each test that classifies a secret.
//! From any other folder, cargo runs them unchecked.
use constant_time_checks::tags_differ;

#[test]
fn comparing_tags() {
    let mut tag = [7; 16];
    isotrace::classify(&mut tag);
    let difference = tags_differ(&tag, &[1; 16]);
    // Until it is declassified, the assertion's own branch would be a leak.
    assert_ne!(isotrace::declassified(difference), 0);
}
