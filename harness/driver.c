/* The main program of a checked target, the same under every engine.
 *
 * It runs isotrace_setup once and then forks one child for each command, so that every run
 * starts from the same heap and the same first-call state. Commands arrive on the socket
 * ISOTRACE_COMMANDS. Replies go to ISOTRACE_CHANNEL, which a recorder uses too.
 * analysis/isotrace/engines/session.py is the other end. */
#define _GNU_SOURCE
#include "isotrace.h"
#include "requests.h"
#include "traces/channel.h"

#ifdef __linux__
#include "driver_linux.h"
#else
#include "bare/driver_bare.h"
#endif

#pragma weak isotrace_setup
#pragma weak isotrace_prepare
#pragma weak isotrace_public_bits
#pragma weak isotrace_public_size

#define PAGE_ALIGNED __attribute__((aligned(4096)))

static struct command command;
static uint8_t secret[MAX_INPUT_SIZE] PAGE_ALIGNED;
static uint8_t secret_bits[MAX_INPUT_SIZE];
static uint8_t public_input[MAX_INPUT_SIZE] PAGE_ALIGNED;
static int commands = -1, channel = -1;
static int output = -1;

void isotrace_classify(const void *p, size_t n)
{
    REQUEST(REQUEST_CLASSIFY, (uintptr_t)p, n);
}

void isotrace_declassify(const void *p, size_t n)
{
    REQUEST(REQUEST_DECLASSIFY, (uintptr_t)p, n);
}

void isotrace_name(const char *name, const void *p, size_t n)
{
    REQUEST(REQUEST_NAME, (uintptr_t)p, n, (uintptr_t)name);
}

void isotrace_keep(const void *p, size_t n)
{
    REQUEST(REQUEST_KEEP, (uintptr_t)p, n);
}

/* The kernel does the copying, so that neither p nor n shapes the trace. */
void isotrace_output(const void *p, size_t n)
{
    REQUEST(REQUEST_KEEP, (uintptr_t)p, n);
    if (RAW_SYSCALL(SYS_write, output, (uintptr_t)p, n) == -ENOSPC)
        system_fail("isotrace_output: No space left on device\n");
}

const uint8_t *isotrace_public(void)
{
    return public_input;
}

/* It leaves the heap as it is, from which every run starts. */
static void send_line(const char *line, size_t size)
{
    RAW_SYSCALL(SYS_write, channel, (uintptr_t)line, size);
}

struct bytes {
    const void *start;
    size_t size;
};

/* After a space, in hex: some cores cannot divide. */
static char *append_number(char *end, size_t number)
{
    *end++ = ' ';
    for (int shift = 8 * sizeof number - 4; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[number >> shift & 15];
    *end = 0;
    return end;
}

/* In one write, or a recorder's own messages could come between its parts. */
static void send_with_hex(const char *text, const struct bytes *parts, size_t count)
{
    size_t size = strlen(text) + 1;
    for (size_t n = 0; n < count; n++)
        size += 2 + 2 * parts[n].size;
    char *line = malloc(size), *end = line;
    if (!line)
        system_fail("out of memory\n");
    end = stpcpy(end, text);
    for (size_t n = 0; n < count; n++) {
        end = stpcpy(end, " x");
        const uint8_t *bytes = parts[n].start;
        for (size_t i = 0; i < parts[n].size; i++) {
            *end++ = "0123456789abcdef"[bytes[i] >> 4];
            *end++ = "0123456789abcdef"[bytes[i] & 15];
        }
    }
    *end = '\n';
    send_line(line, size);
    free(line);
}

void isotrace_describe(const char *key, const char *value)
{
    if (output < 0)
        send_with_hex("describe", (struct bytes[]){{key, strlen(key)}, {value, strlen(value)}}, 2);
}

static size_t public_size(void)
{
    return &isotrace_public_size ? isotrace_public_size : 0;
}

/* Ends the process when the other end has gone. */
static void receive(void *into, size_t size)
{
    for (size_t done = 0; done < size;) {
        intptr_t got = RAW_SYSCALL(SYS_read, commands, (uintptr_t)into + done, size - done);
        if (got <= 0 && got != -EINTR)
            system_exit(0);
        done += got > 0 ? got : 0;
    }
}

/* A file is not emptied, since its pages are much cheaper to overwrite than to get anew. A stream
 * marks its own end. */
static int open_to_write(const char *path)
{
    return path[0] ? system_create(path) : -1;
}

/* Memcheck is given the bits that are still secret after isotrace_prepare. */
static void mark_for_memcheck(void)
{
    uint8_t probe;
    if (REQUEST(REQUEST_SET_TAINT, (uintptr_t)secret, (uintptr_t)secret_bits,
                isotrace_secret_size) != 1 ||
        REQUEST(REQUEST_GET_TAINT, (uintptr_t)secret, (uintptr_t)&probe, 1) != 1)
        system_fail("Memcheck is not active\n");
}

static void run_once(void)
{
    int stream = open_to_write(command.stream_path);
    output = open_to_write(command.output_path);
    REQUEST(REQUEST_BEGIN, stream, output, (uintptr_t)secret, isotrace_secret_size,
            (uintptr_t)secret_bits);
    if (isotrace_prepare) {
        if (command.for_memcheck)
            mark_for_memcheck();
        isotrace_prepare(secret);
    }
    if (command.for_memcheck) {
        mark_for_memcheck();
        /* Reports are switched off only in this thread, so the log shows where they count. */
        static const uintptr_t no_arguments[8];
        REQUEST(REQUEST_PRINT, (uintptr_t)"isotrace_run\n", (uintptr_t)no_arguments);
    }
    REQUEST(REQUEST_ERROR_REPORTING, -1);
    REQUEST(REQUEST_OBSERVE);
    isotrace_run(secret);
    REQUEST(REQUEST_END);
    REQUEST(REQUEST_ERROR_REPORTING, 1);
    static const char returned[] = "returned\n"; /* without a call, which would be recorded */
    RAW_SYSCALL(SYS_write, channel, (uintptr_t)returned, sizeof returned - 1);
}

static void serve_command(void)
{
    receive(&command, sizeof command);
    receive(secret, isotrace_secret_size);
    receive(secret_bits, isotrace_secret_size);
    receive(public_input, public_size());
    REQUEST(REQUEST_DETAIL, command.detail);
    int child = command.is_last ? 0 : system_fork();
    if (child == 0) {
        run_once();
        system_exit(0);
    }
    char ended[64];
    char *end = append_number(append_number(stpcpy(ended, "ended"), child), system_wait(child));
    *end++ = '\n';
    /* No strlen, which would leave traces of this line in the next run's vector registers. */
    send_line(ended, end - ended);
}

static void set_up(void)
{
    /* glibc's first malloc draws a key, which must be the same in every run. */
    void *volatile first_block = malloc(1);
    free(first_block);
    REQUEST(REQUEST_ERROR_REPORTING, 1);
    REQUEST(REQUEST_SETUP);
    if (isotrace_setup)
        isotrace_setup();
    system_flush();
    REQUEST(REQUEST_SETUP_DONE);
    system_prepare_forks();
}

static int number_in(const char *digits)
{
    int number = 0;
    for (; *digits; digits++)
        number = 10 * number + *digits - '0';
    return number;
}

static int serve(void)
{
    /* Starts the stack at a page, so that the environment's size does not shape a trace. */
    char stack_anchor PAGE_ALIGNED;
    __asm__ volatile("" : : "r"(&stack_anchor));

    const char *channel_name = getenv("ISOTRACE_CHANNEL");
    const char *commands_name = getenv("ISOTRACE_COMMANDS");
    if (!channel_name || !commands_name)
        system_fail("This program is started by isotrace.\n");
    channel = number_in(channel_name);
    commands = number_in(commands_name);
    system_start();

    bool fits = isotrace_secret_size <= MAX_INPUT_SIZE && public_size() <= MAX_INPUT_SIZE;
    struct bytes mask = {isotrace_public_bits,
                         fits && isotrace_public_bits ? isotrace_secret_size : 0};
    char sizes[64];
    append_number(append_number(stpcpy(sizes, "inputs"), isotrace_secret_size), public_size());
    send_with_hex(sizes, &mask, 1);
    if (!fits)
        return 2;

    /* A built program's stack moves with the length of this variable, and so does ours. */
    const char *shift = getenv("ISOTRACE_STACK_SHIFT");
    __asm__ volatile("" : : "r"(__builtin_alloca(shift ? strlen(shift) : 0)));

    set_up();
    send_line("ready\n", strlen("ready\n"));
    for (;;)
        serve_command();
}

int main(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return serve();
#else
    /* Here gcc would align the anchor within its frame, and leave the stack where it is. */
    int (*volatile in_own_frame)(void) = serve;
    char *bottom = __builtin_alloca(1);
    __asm__ volatile("" : "+r"(bottom));
    __asm__ volatile("" : : "r"(__builtin_alloca((uintptr_t)bottom % 4096)));
    volatile int status = in_own_frame(); /* no tail call, which would undo that */
    return status;
#endif
}
