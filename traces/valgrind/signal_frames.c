#include "signal_frames.h"

#include "core.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_tooliface.h"
#include "traces/recorder.h"

#define RED_ZONE 128

/* Unlike the kernel, the core takes back only the general registers, and leaves the room for the
 * floating-point ones empty. A seal there shows whether a handler changed what would be lost. */
struct frame {
    Addr return_address;
    struct vki_ucontext context;
    vki_siginfo_t information;
    ULong seal[sizeof(struct _vki_fpstate) / sizeof(ULong)];
};

static struct frame *new_frame;

static void make_seal(struct frame *frame)
{
    ULong word = mix(frame->context.uc_mcontext.eflags, frame->context.uc_sigmask.sig[0] + 1);
    for (unsigned n = 0; n < sizeof frame->seal / sizeof *frame->seal; n++)
        frame->seal[n] = word = mix(word, n);
}

static void before_handler(ThreadId thread, Int signal, Bool is_on_other_stack)
{
    (void)thread, (void)is_on_other_stack;
    recorder_before_handler(signal);
}

static void after_placing(Addr start, SizeT size, ThreadId thread)
{
    (void)thread;
    new_frame = (struct frame *)(start + RED_ZONE);
    recorder_enter_handler(start + RED_ZONE, size - RED_ZONE);
}

static void after_writing(CorePart part, ThreadId thread, Addr start, SizeT size)
{
    (void)thread, (void)size;
    if (part == Vg_CoreSignal && start == (Addr)new_frame)
        make_seal(new_frame);
}

void leave_signal_frame(Addr frame)
{
    struct frame given, sealed;
    Bool is_whole = engine_read(&given, frame, sizeof given);
    sealed = given;
    make_seal(&sealed);
    recorder_leave_handler(frame, is_whole && !VG_(memcmp)(&given, &sealed, sizeof given));
}

void follow_signal_frames(void)
{
    recorder.follows_handlers = true;
    VG_(track_pre_deliver_signal)(before_handler);
    VG_(track_new_mem_stack_signal)(after_placing);
    VG_(track_post_mem_write)(after_writing);
}
