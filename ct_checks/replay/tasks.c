#include "tasks.h"

#include "origins/origins.h"
#include "terms/terms.h"

#include <stdlib.h>
#include <string.h>

static size_t label_bytes(const struct machine *machine)
{
    return machine->origins ? machine->architecture->register_bytes * sizeof(struct label) : 0;
}

static void save(struct task *task, struct machine *machine)
{
    size_t size = machine->architecture->register_bytes;
    task->plane_count = machine->plane_count;
    FOR_EACH_PLANE (plane, machine) {
        if (!task->registers[plane->number])
            task->registers[plane->number] = zeroed(1, size);
        memcpy(task->registers[plane->number], plane->registers, size);
    }
    if (machine->origins && !task->labels)
        task->labels = zeroed(1, label_bytes(machine));
    if (machine->origins)
        memcpy(task->labels, machine->origins->labels.registers, label_bytes(machine));
}

/* A plane that has begun since then began as a copy of the first. */
static void restore(const struct task *task, struct machine *machine)
{
    size_t size = machine->architecture->register_bytes;
    FOR_EACH_PLANE (plane, machine) {
        if (task->plane_count)
            memcpy(plane->registers, task->registers[task->plane_count > 1 ? plane->number : 0],
                   size);
        else
            memset(plane->registers, 0, size);
    }
    if (task->labels)
        memcpy(machine->origins->labels.registers, task->labels, label_bytes(machine));
}

static void exchange(struct awaited_calls *one, struct awaited_calls *other)
{
    struct awaited_calls held = *one;
    *one = *other;
    *other = held;
}

/* One that was left by a long jump stays until its frame is used again. */
static struct task *interrupted_at(struct tasks *tasks, uint64_t frame)
{
    for (size_t n = tasks->interrupted_count; n; n--)
        if (tasks->interrupted[n - 1].signal_frame == frame)
            return &tasks->interrupted[n - 1];
    struct task *more = realloc(tasks->interrupted, ++tasks->interrupted_count * sizeof *more);
    if (!more)
        fail("out of memory");
    tasks->interrupted = more;
    more[tasks->interrupted_count - 1] = (struct task){.signal_frame = frame};
    return &more[tasks->interrupted_count - 1];
}

static void enter_handler(struct task *task, struct machine *machine, uint64_t size)
{
    save(task, machine);
    FOR_EACH_PLANE (plane, machine)
        machine->architecture->enter_handler(plane, task->signal_frame, size);
}

/* The handler may have changed the frame, so a register may now hold any input. */
static void leave_handler(struct task *task, struct machine *machine)
{
    bool is_secret = false;
    if (task->plane_count)
        restore(task, machine);
    task->plane_count = 0;
    FOR_EACH_PLANE (plane, machine)
        is_secret = machine->architecture->leave_handler(plane, task->signal_frame);
    if (is_secret)
        report_leak(&machine->report, PLANE_SECRET, machine->report.last_site, LEAK_BRANCH,
                    OBSERVER_COUNT);
    if (machine->origins)
        memset(machine->origins->labels.registers, 0, label_bytes(machine));
}

static struct task *thread_numbered(struct tasks *tasks, uint64_t number)
{
    if (number >= MAX_THREADS)
        fail("the recording is damaged");
    return &tasks->threads[number];
}

bool tasks_apply_marker(struct tasks *tasks, struct machine *machine, struct awaited_calls *awaited,
                        const struct record *marker)
{
    const uint64_t *words = marker->words;
    struct task *task;
    switch (marker->marker) {
    case MARKER_NEW_THREAD:
        save(task = thread_numbered(tasks, words[0]), machine);
        task->awaited.count = 0;
        return true;
    case MARKER_THREAD:
        save(task = thread_numbered(tasks, words[0]), machine);
        exchange(awaited, &task->awaited);
        restore(task = thread_numbered(tasks, words[1]), machine);
        break;
    case MARKER_HANDLER:
        enter_handler(task = interrupted_at(tasks, words[0]), machine, words[1]);
        task->awaited.count = 0;
        break;
    case MARKER_HANDLER_RETURN:
        leave_handler(task = interrupted_at(tasks, words[0]), machine);
        break;
    default:
        return false;
    }
    exchange(awaited, &task->awaited);
    if (machine->terms)
        terms_forget_registers(machine->terms);
    return true;
}
