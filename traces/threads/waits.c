#define _GNU_SOURCE
#include "waits.h"

#include "traces/recorder_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>

#define SECOND 1000000000ULL

uint64_t deadline_at(uint64_t timespec, bool is_absolute)
{
    uint64_t time[2] = {0};
    if (!timespec || !engine_read(time, timespec, sizeof time) || time[0] >= UINT32_MAX)
        return NO_DEADLINE;
    return time[0] * SECOND + time[1] + (is_absolute ? 0 : outside_world_now());
}

static uint64_t deadline_after(uint64_t milliseconds)
{
    return (int32_t)milliseconds < 0 ? NO_DEADLINE
                                     : outside_world_now() + (uint32_t)milliseconds * 1000000ULL;
}

static struct wait file_wait(uint64_t file, short events, bool may_block)
{
    int64_t flags = OWN_SYSCALL(SYS_fcntl, file, F_GETFL);
    bool blocks = may_block && flags >= 0 && !(flags & O_NONBLOCK);
    struct wait wait = {blocks ? NO_DEADLINE : 0, .file = {(int)file, events, 0}, .restarts = true};
    struct timeval limit = {0};
    socklen_t size = sizeof limit;
    OWN_SYSCALL(SYS_getsockopt, file, SOL_SOCKET, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO,
                (uintptr_t)&limit, (uintptr_t)&size);
    if (blocks && (limit.tv_sec || limit.tv_usec)) {
        wait.deadline = outside_world_now() + limit.tv_sec * SECOND + limit.tv_usec * 1000;
        wait.late_result = -EAGAIN;
        wait.restarts = false;
    }
    return wait;
}

static struct wait with_mask(struct wait wait, uint64_t mask)
{
    wait.has_mask = mask && engine_read(&wait.mask, mask, sizeof wait.mask);
    return wait;
}

struct wait wait_of(uint64_t number, const uint64_t arguments[6])
{
    struct wait wait = {0};
    bool is_absolute = arguments[1] & TIMER_ABSTIME;
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return file_wait(arguments[0], POLLIN, true);
    case SYS_recvfrom:
    case SYS_recvmsg:
        return file_wait(arguments[0], POLLIN,
                         !(arguments[number == SYS_recvmsg ? 2 : 3] & MSG_DONTWAIT));
    case SYS_write:
    case SYS_writev:
        return file_wait(arguments[0], POLLOUT, true);
    case SYS_sendto:
    case SYS_sendmsg:
        return file_wait(arguments[0], POLLOUT,
                         !(arguments[number == SYS_sendmsg ? 2 : 3] & MSG_DONTWAIT));
    case SYS_poll:
    case SYS_ppoll:
        wait.files = (struct pollfd *)arguments[0];
        wait.file_count = (uint32_t)arguments[1];
        wait.deadline =
            number == SYS_poll ? deadline_after(arguments[2]) : deadline_at(arguments[2], false);
        return with_mask(wait, number == SYS_ppoll ? arguments[3] : 0);
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        wait.file = (struct pollfd){(int)arguments[0], POLLIN, 0};
        wait.deadline = deadline_after(arguments[3]);
        return with_mask(wait, number == SYS_epoll_pwait ? arguments[4] : 0);
    case SYS_nanosleep:
        wait.deadline = deadline_at(arguments[0], false);
        wait.time_left = arguments[1];
        return wait;
    case SYS_clock_nanosleep:
        wait.deadline = deadline_at(arguments[2], is_absolute) | 1;
        wait.time_left = is_absolute ? 0 : arguments[3];
        return wait;
    case SYS_pause:
    case SYS_rt_sigsuspend:
        wait.deadline = NO_DEADLINE;
        return with_mask(wait, number == SYS_pause ? 0 : arguments[0]);
    case SYS_rt_sigtimedwait:
        wait = with_mask(wait, arguments[0]);
        wait.mask = engine_blocked_signals() & ~wait.mask;
        wait.deadline = deadline_at(arguments[2], false);
        wait.late_result = -EAGAIN;
        return wait;
    default:
        return wait;
    }
}
