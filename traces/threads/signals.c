#define _GNU_SOURCE
#include "signals.h"

#include "traces/recorder_internal.h"

#include <signal.h>

#define MAX_QUEUED      1024
#define LAST_SIGNAL     64 /* which Valgrind keeps for itself */
#define FIRST_REAL_TIME 32 /* from here on, several of one number can be pending */
#define HARMLESS                                                                                   \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

static struct queued {
    const struct thread *to;
    siginfo_t information;
} queue[MAX_QUEUED];
static unsigned queued_count;
static uint64_t ignored = HARMLESS, restarting;

void signals_note_action(uint32_t signal, uint64_t action)
{
    struct {
        void (*handler)(int);
        uint64_t flags;
    } given;
    if (!action || signal - 1 >= LAST_SIGNAL || !engine_read(&given, action, sizeof given))
        return;
    uint64_t bit = SIGNAL_BIT(signal);
    bool ignores = given.handler == SIG_IGN || (given.handler == SIG_DFL && bit & HARMLESS);
    ignored = ignores ? ignored | bit : ignored & ~bit;
    restarting = given.flags & SA_RESTART ? restarting | bit : restarting & ~bit;
}

bool signals_restart_calls(int signal)
{
    return restarting & SIGNAL_BIT(signal);
}

static uint64_t blocked_by(const struct thread *thread)
{
    if (thread->state == THREAD_WAITING && thread->wait.has_mask)
        return thread->wait.mask;
    return thread == running ? engine_blocked_signals() : thread->blocked_signals;
}

static void add(const struct thread *to, const siginfo_t *information)
{
    int signal = information->si_signo;
    if (ignored & SIGNAL_BIT(signal) & ~(to ? to : threads)->blocked_signals)
        return;
    for (unsigned n = 0; signal < FIRST_REAL_TIME && n < queued_count; n++)
        if (queue[n].to == to && queue[n].information.si_signo == signal)
            return;
    if (queued_count == MAX_QUEUED)
        recorder_refuse("signals", MAX_QUEUED);
    queue[queued_count++] = (struct queued){to, *information};
}

void signals_send(const struct thread *to, int signal)
{
    siginfo_t information;
    outside_world_describe_signal(&information, signal, to != NULL);
    running->blocked_signals = engine_blocked_signals();
    add(to, &information);
}

void signals_collect(void)
{
    const uint64_t all = ~SIGNAL_BIT(LAST_SIGNAL), no_time[2] = {0};
    siginfo_t information = {0};
    while (OWN_SYSCALL(SYS_rt_sigtimedwait, (uintptr_t)&all, (uintptr_t)&information,
                       (uintptr_t)no_time, sizeof all) > 0)
        add(information.si_code == SI_TKILL ? running : NULL, &information);
}

/* Linux prefers the first thread. */
static const struct thread *receiver_of(const struct queued *queued)
{
    for (const struct thread *thread = threads; thread < threads + thread_count; thread++)
        if (thread->state != THREAD_UNUSED && (!queued->to || queued->to == thread) &&
            SIGNAL_BIT(queued->information.si_signo) & ~blocked_by(thread))
            return thread;
    return NULL;
}

int signals_due(const struct thread *thread)
{
    for (unsigned n = 0; n < queued_count; n++)
        if (receiver_of(&queue[n]) == thread)
            return queue[n].information.si_signo;
    return 0;
}

uint64_t signals_pending(const struct thread *thread)
{
    uint64_t pending = 0;
    for (unsigned n = 0; n < queued_count; n++)
        if (!queue[n].to || queue[n].to == thread)
            pending |= SIGNAL_BIT(queue[n].information.si_signo);
    return pending;
}

bool signals_release(uint64_t set)
{
    for (unsigned n = 0; n < queued_count; n++) {
        if ((queue[n].to && queue[n].to != running) ||
            !(set & SIGNAL_BIT(queue[n].information.si_signo)))
            continue;
        outside_world_raise(&queue[n].information);
        for (queued_count--; n < queued_count; n++)
            queue[n] = queue[n + 1];
        return true;
    }
    return false;
}
