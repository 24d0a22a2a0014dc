//! A modular exponentiation of `crypto-bigint`. The feature `leak` skips the exponent's leading
//! zeros, which tells its length.
//!
//! ```sh
//! isotrace check examples/rust/modexp/Cargo.toml --features leak
//! ```
use crypto_bigint::modular::{FixedMontyForm, FixedMontyParams};
use crypto_bigint::{Odd, U256};
use std::sync::OnceLock;

const MODULUS: &str = "ffffffff00000001000000000000000000000000ffffffffffffffffffffffff";

static BASE: OnceLock<FixedMontyForm<{ U256::LIMBS }>> = OnceLock::new();

fn choose_base() {
    let parameters = FixedMontyParams::new_vartime(Odd::<U256>::from_be_hex(MODULUS));
    BASE.get_or_init(|| FixedMontyForm::new(&U256::from_u8(3), &parameters));
}

fn exponentiate(secret: &[u8; 32]) {
    let (base, exponent) = (BASE.get().unwrap(), U256::from_le_slice(secret));
    let power = if cfg!(feature = "leak") {
        base.pow_bounded_exp(&exponent, exponent.bit_width_vartime())
    } else {
        base.pow(&exponent)
    };
    isotrace::output(&power.retrieve().to_le_bytes());
}

isotrace::target!(exponentiate, setup = choose_base);
