//! What [`target!`](crate::target!) expands to: the interface of isotrace.h.

/// Makes a function the package's target, for `isotrace check Cargo.toml`.
///
/// The function takes the secret as `&[u8; N]`, and then may take a public input as `&[u8; M]`.
/// What it returns is [kept](crate::keep).
///
/// ```no_run
/// fn compare(secret: &[u8; 16], guess: &[u8; 16]) -> u8 {
///     secret.iter().zip(guess).fold(0, |seen, (a, b)| seen | (a ^ b))
/// }
/// isotrace::target!(compare, prepare = |secret| secret[0] |= 0x80);
/// ```
///
/// | Option | Meaning |
/// |---|---|
/// | `setup = fn()` | runs once, unobserved |
/// | `prepare = fn(&mut [u8; N])` | runs before each call, unobserved; makes any bytes a valid secret |
/// | `public_bits = [u8; N]` | a set bit marks that bit of the secret public |
#[macro_export]
macro_rules! target {
    ($run:path $(, $option:ident = $value:expr)* $(,)?) => {
        #[allow(non_upper_case_globals)]
        const _: () = {
            const ISOTRACE_SIZES: (usize, usize) = $crate::target::sizes(&$run);
            #[no_mangle]
            static isotrace_secret_size: usize = ISOTRACE_SIZES.0;
            #[no_mangle]
            static isotrace_public_size: usize = ISOTRACE_SIZES.1;

            #[no_mangle]
            unsafe extern "C" fn isotrace_run(secret: *const u8) {
                unsafe { $crate::target::Run::run(&$run, secret) }
            }

            #[no_mangle]
            unsafe extern "C" fn isotrace_setup() {
                unsafe { $crate::target::use_driver() };
                $($crate::target!(@in_setup $option $value);)*
            }

            $($crate::target!(@export $option $value);)*
        };
    };
    (@in_setup setup $setup:expr) => {
        let setup: fn() = $setup;
        setup()
    };
    (@in_setup $option:ident $value:expr) => {};
    (@export setup $setup:expr) => {};
    (@export prepare $prepare:expr) => {
        #[no_mangle]
        extern "C" fn isotrace_prepare(secret: &mut [u8; ISOTRACE_SIZES.0]) {
            let prepare: fn(&mut [u8; ISOTRACE_SIZES.0]) = $prepare;
            prepare(secret)
        }
    };
    (@export public_bits $mask:expr) => {
        #[no_mangle]
        static isotrace_public_bits: [u8; ISOTRACE_SIZES.0] = $mask;
    };
    (@export $option:ident $value:expr) => {
        compile_error!(concat!(
            "a target has no option `", stringify!($option), "`: use setup, prepare or public_bits"
        ));
    };
}

/// A function that can be a target. `Signature` only keeps the two implementations apart.
pub trait Run<Signature> {
    /// Of the secret and of the public input.
    const SIZES: (usize, usize);

    /// # Safety
    /// Only the driver's call of `isotrace_run` may lead here.
    unsafe fn run(&self, secret: *const u8);
}

impl<F: Fn(&[u8; N]) -> R, R, const N: usize> Run<([u8; N], R)> for F {
    const SIZES: (usize, usize) = (N, 0);

    #[inline(always)]
    unsafe fn run(&self, secret: *const u8) {
        keep_forever(self(&*secret.cast()));
    }
}

impl<F, R, const N: usize, const M: usize> Run<([u8; N], [u8; M], R)> for F
where
    F: Fn(&[u8; N], &[u8; M]) -> R,
{
    const SIZES: (usize, usize) = (N, M);

    #[inline(always)]
    unsafe fn run(&self, secret: *const u8) {
        keep_forever(self(&*secret.cast(), &*isotrace_public().cast()));
    }
}

/// Dropping it would be checked too, on no line of the user's.
#[inline(always)]
fn keep_forever<R>(result: R) {
    crate::keep(&result);
    core::mem::forget(result);
}

pub const fn sizes<Signature, F: Run<Signature>>(_: &F) -> (usize, usize) {
    F::SIZES
}

extern "C" {
    fn isotrace_classify(start: *const u8, size: usize);
    fn isotrace_declassify(start: *const u8, size: usize);
    fn isotrace_keep(start: *const u8, size: usize);
    fn isotrace_output(start: *const u8, size: usize);
    fn isotrace_public() -> *const u8;
}

/// The functions of the program that runs a target. Unlike requests they are heard in a native
/// run too, as comparing outputs and timing need. No other program has them to link with.
pub(crate) struct Driver {
    pub classify: unsafe extern "C" fn(*const u8, usize),
    pub declassify: unsafe extern "C" fn(*const u8, usize),
    pub keep: unsafe extern "C" fn(*const u8, usize),
    pub output: unsafe extern "C" fn(*const u8, usize),
}

static mut DRIVER: Option<&Driver> = None;

/// # Safety
/// No other thread may be using this crate.
#[inline(always)]
pub unsafe fn use_driver() {
    DRIVER = Some(&Driver {
        classify: isotrace_classify,
        declassify: isotrace_declassify,
        keep: isotrace_keep,
        output: isotrace_output,
    });
}

#[inline(always)]
pub(crate) fn driver() -> Option<&'static Driver> {
    // SAFETY: it is written only by `use_driver`.
    unsafe { DRIVER }
}
