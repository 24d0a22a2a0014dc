//! An isotrace target: it says what the secret is and which call to observe.
//! Replace `tags_differ` with a call into your own code.

/// Reads every byte, wherever the first difference is. Add an early return to see a leak.
pub fn tags_differ(a: &[u8; 16], b: &[u8; 16]) -> u8 {
    a.iter().zip(b).fold(0, |seen, (x, y)| seen | (x ^ y))
}

/// isotrace chooses the secret and the public input. What is returned cannot be optimised away.
fn compare(secret: &[u8; 16], guess: &[u8; 16]) -> u8 {
    tags_differ(secret, guess)
}

isotrace::target!(compare);
