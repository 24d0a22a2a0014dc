//! Valgrind's client requests, which do nothing on a real CPU and which every engine recognises.
//! The sequences are those of isotrace's request_sequence.h, and the codes those of requests.h.

pub const CLASSIFY: u32 = 0x4d43_0001;
pub const DECLASSIFY: u32 = 0x4d43_0002;
pub const KEEP: u32 = 0x4954_0005;
pub const NAME: u32 = 0x4954_0007;

/// The compiler must assume that this reads and writes whatever the arguments point to.
#[inline(always)]
pub fn send(code: u32, start: *const u8, size: usize, text: *const u8) {
    let words = [code as usize, start as usize, size, text as usize, 0, 0];
    core::hint::black_box(&words); // all that happens on other architectures

    #[allow(unused_macros)]
    macro_rules! sequence {
        ($request:tt, $answer:tt, $($instructions:literal),+) => {
            // SAFETY: the instructions leave every register as it was; an engine sets the answer.
            #[cfg(not(miri))]
            unsafe {
                core::arch::asm!(
                    $($instructions,)+
                    in($request) words.as_ptr(),
                    inout($answer) 0usize => _,
                    options(nostack),
                )
            }
        };
    }

    #[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
    sequence!(
        "rax",
        "rdx",
        "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51",
        "xchg rbx, rbx"
    );
    #[cfg(target_arch = "x86")]
    sequence!(
        "eax",
        "edx",
        "rol edi, 3; rol edi, 13; rol edi, 29; rol edi, 19",
        "xchg ebx, ebx"
    );
    #[cfg(all(target_arch = "aarch64", target_pointer_width = "64"))]
    sequence!(
        "x4",
        "x3",
        "ror x12, x12, #3\n ror x12, x12, #13\n ror x12, x12, #51\n ror x12, x12, #61",
        "orr x10, x10, x10"
    );
    #[cfg(all(target_arch = "arm", not(thumb_1)))]
    sequence!(
        "r4",
        "r3",
        "ror r12, r12, #3; ror r12, r12, #13; ror r12, r12, #29; ror r12, r12, #19",
        "orr r10, r10, r10"
    );
    #[cfg(thumb_1)]
    sequence!(
        "r4",
        "r3",
        "mov r12, r12; mov r11, r11; mov r12, r12; mov r10, r10"
    );
    #[cfg(target_arch = "riscv32")]
    sequence!(
        "a4",
        "a3",
        ".option push; .option norvc",
        "srli zero, zero, 3; srli zero, zero, 13; srli zero, zero, 29; srli zero, zero, 19",
        "or a0, a0, a0; .option pop"
    );
    #[cfg(target_arch = "riscv64")]
    sequence!(
        "a4",
        "a3",
        ".option push; .option norvc",
        "srli zero, zero, 3; srli zero, zero, 13; srli zero, zero, 51; srli zero, zero, 61",
        "or a0, a0, a0; .option pop"
    );
}
