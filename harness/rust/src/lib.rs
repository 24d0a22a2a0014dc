//! Marks secrets for isotrace, the constant-time checker. Outside a check it does nothing.
//!
//! A test marks its own secrets, and runs with `isotrace test` as cargo's runner:
//!
//! ```
//! # fn tags_differ(a: &[u8; 16], b: &[u8; 16]) -> bool { a != b }
//! let mut tag = [7; 16];
//! isotrace::classify(&mut tag);
//! let differ = tags_differ(&tag, &[0; 16]);
//! assert!(isotrace::declassified(differ));
//! ```
//!
//! A [`target!`] is given its secrets by `isotrace check Cargo.toml`.
//!
//! Each function takes the bytes of the value itself, and not what it points to. For a `Vec`, pass
//! `&mut vector[..]`.
#![no_std]

mod request;
#[doc(hidden)]
pub mod target;

use core::any::type_name;
use core::mem::size_of_val;
use core::ptr::null;

const NAME_BYTES: usize = 48;

/// These bytes are secret from here on.
///
/// The borrow is exclusive so that the compiler forgets what it knew of them. Through a shared one
/// it could go on with a constant, or with a public copy in a register:
///
/// ```compile_fail
/// isotrace::classify(&[7u8; 16]);
/// ```
///
/// # Panics
///
/// In a check or not, if the value is a reference, a pointer or a type of `alloc`, such as a `Vec`.
/// Marking its address would leave the data behind it public.
///
/// ```should_panic
/// isotrace::classify(&mut vec![7u8; 16]);
/// ```
#[inline(always)]
#[track_caller]
pub fn classify<T: ?Sized>(value: &mut T) {
    assert!(
        !is_pointer(type_name::<T>()),
        "isotrace: classify the data that this points to, as in `&mut vector[..]` or `&mut *boxed`"
    );
    let (size, start) = (size_of_val(value), (value as *mut T).cast());
    match target::driver() {
        // SAFETY: these are the value's bytes.
        Some(driver) => unsafe { (driver.classify)(start, size) },
        None => request::send(request::CLASSIFY, start, size, null()),
    }
}

#[inline(always)]
fn is_pointer(type_name: &str) -> bool {
    let name = type_name.as_bytes();
    matches!(
        name,
        [b'&' | b'*', ..] | [b'a', b'l', b'l', b'o', b'c', b':', ..]
    )
}

/// These bytes are public from here on. The compiler must produce them, and read them anew.
#[inline(always)]
pub fn declassify<T: ?Sized>(value: &mut T) {
    let (size, start) = (size_of_val(value), (value as *mut T).cast());
    match target::driver() {
        // SAFETY: these are the value's bytes.
        Some(driver) => unsafe { (driver.declassify)(start, size) },
        None => request::send(request::DECLASSIFY, start, size, null()),
    }
}

/// The same value, but public.
#[inline(always)]
#[must_use = "only the returned copy is public"]
pub fn declassified<T>(mut value: T) -> T {
    declassify(&mut value);
    value
}

/// Findings call these bytes `name`: a part of the secret, or bytes that are or will be classified.
/// It changes no verdict. The first 48 bytes of a name count.
#[inline(always)]
pub fn name<T: ?Sized>(name: &str, value: &T) {
    let mut text = [0; NAME_BYTES + 1];
    let length = name.len().min(NAME_BYTES);
    text[..length].copy_from_slice(&name.as_bytes()[..length]);
    let start = (value as *const T).cast();
    request::send(request::NAME, start, size_of_val(value), text.as_ptr());
}

/// The compiler must produce these bytes, or it would delete the work that is to be checked.
#[inline(always)]
pub fn keep<T: ?Sized>(value: &T) {
    let (size, start) = (size_of_val(value), (value as *const T).cast());
    match target::driver() {
        // SAFETY: these are the value's bytes.
        Some(driver) => unsafe { (driver.keep)(start, size) },
        None => request::send(request::KEEP, start, size, null()),
    }
}

/// As [`keep`]. In a [`target!`], every engine must also agree with a native run on these bytes.
#[inline(always)]
pub fn output(bytes: &[u8]) {
    match target::driver() {
        // SAFETY: these are the slice's bytes.
        Some(driver) => unsafe { (driver.output)(bytes.as_ptr(), bytes.len()) },
        None => keep(bytes),
    }
}
