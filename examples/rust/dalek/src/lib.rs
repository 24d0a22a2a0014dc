//! An Ed25519 public key by `curve25519-dalek`. The feature `leak` takes the variable-time
//! multiplication that is meant for verifying.
//!
//! ```sh
//! isotrace check examples/rust/dalek/Cargo.toml --features leak
//! ```
use curve25519_dalek::constants::ED25519_BASEPOINT_POINT as BASE;
use curve25519_dalek::{scalar::clamp_integer, EdwardsPoint, Scalar};

fn clamp(secret: &mut [u8; 32]) {
    *secret = clamp_integer(*secret);
}

pub fn public_key(secret: &[u8; 32]) -> [u8; 32] {
    isotrace::name("scalar", secret);
    let scalar = Scalar::from_bytes_mod_order(*secret);
    let point = if cfg!(feature = "leak") {
        EdwardsPoint::vartime_double_scalar_mul_basepoint(&Scalar::ZERO, &BASE, &scalar)
    } else {
        EdwardsPoint::mul_base(&scalar)
    };
    point.compress().to_bytes()
}

isotrace::target!(public_key, prepare = clamp);
