/* The stream buffer, the site look-up and the driver's requests. */
#include "recorder_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define BUFFER_WORDS     (1 << 15)
#define MAX_FILE_BYTES   (8ULL << 30) /* of a stream that goes to disk, not through a pipe */
#define MAX_MARKED_BYTES (1ULL << 32)
#define HIGH_FILE        960

static uint64_t buffer[BUFFER_WORDS + RECORDER_SLACK];
static int channel = -1;
static int stream = -1;
static uint64_t streamed_bytes, most_stream_bytes = MAX_FILE_BYTES;
static uint64_t prepare_hash;
static uint64_t declassified_digest;
static uint64_t declassified_bytes;

struct recorder recorder = {.cursor = buffer, .limit = buffer + BUFFER_WORDS, .word_size = 8};
enum phase recorder_phase;
int recorder_output_file = -1;
bool recorder_has_secrets;
struct recorder_files recorder_files;

static int64_t write_all(int file, const void *bytes, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        int64_t written = OWN_SYSCALL(SYS_write, file, (uintptr_t)bytes + done, size - done);
        if (written < 0 && written != -EINTR)
            return written;
        done += written > 0 ? written : 0;
    }
    return 0;
}

static char *append_hex(char *end, uint64_t number)
{
    *end++ = ' ';
    for (int shift = 60; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[number >> shift & 15];
    return end;
}

void recorder_tell(const char *name, uint64_t first, uint64_t second)
{
    char line[128], *end = line;
    while (*name)
        *end++ = *name++;
    end = append_hex(append_hex(end, first), second);
    *end++ = '\n';
    write_all(channel, line, end - line);
}

_Noreturn void recorder_refuse(const char *reason, uint64_t number)
{
    write_all(channel, "refused ", 8);
    recorder_tell(reason, number, 0);
    for (;;)
        OWN_SYSCALL(SYS_exit_group, STATUS_REFUSED);
}

void recorder_receive(int file, void *into, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        int64_t got = OWN_SYSCALL(SYS_read, file, (uintptr_t)into + done, size - done);
        if (got <= 0 && got != -EINTR)
            recorder_refuse("file", got ? -got : EPIPE);
        done += got > 0 ? got : 0;
    }
}

void recorder_write(int file, const void *bytes, uint64_t size)
{
    int64_t error = write_all(file, bytes, size);
    if (error)
        recorder_refuse("file", -error);
}

bool recorder_ask(const char *name, uint64_t address)
{
    char answer = 0;
    recorder_tell(name, OWN_SYSCALL(SYS_getpid, 0), address);
    recorder_receive(channel, &answer, 1);
    return answer;
}

int recorder_open(const char *path, int mode)
{
    int64_t file = OWN_SYSCALL(SYS_open, (uintptr_t)path, mode);
    if (file < 0)
        recorder_refuse("file", -file);
    for (int lowest = HIGH_FILE; lowest > file; lowest /= 2) {
        int64_t moved = OWN_SYSCALL(SYS_fcntl, file, F_DUPFD, lowest);
        if (moved >= 0) {
            OWN_SYSCALL(SYS_close, file);
            return (int)moved;
        }
    }
    return (int)file;
}

void recorder_start(int channel_file, const char *table_path, void *place)
{
    channel = channel_file;
    recorder_receive(channel, &recorder_files, sizeof recorder_files);
    kernel_start();
    OWN_SYSCALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL); /* a whole program does not ask for it */
    int64_t file = OWN_SYSCALL(SYS_open, (uintptr_t)table_path, O_RDONLY);
    int64_t table = OWN_SYSCALL(SYS_mmap, (uintptr_t)place, sizeof(struct site_table), PROT_READ,
                                MAP_SHARED | (place ? MAP_FIXED : 0), file, 0);
    if (table < 0)
        recorder_refuse("file", -table);
    OWN_SYSCALL(SYS_close, file);
    recorder.table = (const struct site_table *)table;
}

bool recorder_holds(const struct site *site)
{
    uint8_t code[sizeof site->code];
    bool holds = engine_read(code, site->address & ~recorder.mode_bits, site->length);
    for (unsigned i = 0; holds && i < site->length; i++)
        holds = code[i] == site->code[i];
    return holds;
}

static bool holds_run(const struct site *site)
{
    while (recorder_holds(site))
        if (site++->ends_run)
            return true;
    return false;
}

static inline const struct site *known_run(uint64_t address, bool must_be_held)
{
    const volatile uint32_t *index = recorder.table->index;
    for (uint32_t slot = first_index_slot(address); index[slot]; slot = (slot + 1) % INDEX_SLOTS) {
        const struct site *site = &recorder.table->sites[index[slot] - 1];
        if (site->address == address && (!must_be_held || holds_run(site)))
            return site;
    }
    return NULL;
}

const struct site *recorder_run_at(uint64_t address)
{
    const struct site *site;
    /* Just after a fork two processes may be asking, and one may read the other's answer. */
    while (!(site = known_run(address, false)))
        recorder_ask("decode", address);
    return site;
}

const struct site *recorder_run_held_at(uint64_t address)
{
    const struct site *site;
    while (!(site = known_run(address, true)))
        recorder_ask("decode-held", address);
    return site;
}

void recorder_verify(const struct site *site)
{
    if (mappings_is_writable_code(site->address) || !recorder_holds(site))
        recorder_refuse("generated-code", site->address);
}

void recorder_limit_stream(uint64_t most_bytes)
{
    if (most_bytes && most_bytes < most_stream_bytes)
        most_stream_bytes = most_bytes;
}

void recorder_flush(void)
{
    uint64_t size = (recorder.cursor - buffer) * sizeof *buffer;
    recorder.cursor = buffer;
    if (stream < 0)
        return;
    streamed_bytes += size;
    bool goes_to_disk = recorder.detail == DETAIL_EVENTS || recorder_phase <= PHASE_SETUP;
    if (goes_to_disk && streamed_bytes > most_stream_bytes)
        recorder_refuse("too-long", most_stream_bytes);
    recorder_write(stream, buffer, size);
}

void recorder_mark(enum marker kind, uint64_t address, uint64_t size, uint64_t detail)
{
    if (recorder.detail < DETAIL_EVENTS)
        return;
    if (recorder.cursor > recorder.limit)
        recorder_flush();
    *recorder.cursor++ = MARKER_BIT | kind;
    *recorder.cursor++ = address;
    *recorder.cursor++ = size;
    *recorder.cursor++ = detail;
}

static void use_detail(enum detail detail)
{
    bool changed = detail != recorder.detail;
    recorder.detail = detail;
    engine_use_detail(detail, changed);
}

static void open_stream(int file, enum phase phase)
{
    recorder.cursor = buffer;
    stream = file;
    streamed_bytes = 0;
    recorder_phase = phase;
    outside_world_announce();
    mappings_announce();
    names_announce();
}

static void close_stream(void)
{
    if (stream >= 0) {
        recorder_mark(MARKER_END, 0, 0, 0);
        recorder_flush();
        OWN_SYSCALL(SYS_close, stream);
    }
    open_stream(-1, PHASE_IDLE);
}

void recorder_expect_secrets(void)
{
    if (recorder_has_secrets)
        return;
    recorder_has_secrets = true;
    kernel_expect_secrets();
    if (whole_program_is_recorded()) {
        bool varies = marked_bytes_vary();
        const char *path = varies ? recorder_files.events_path : recorder.table->values_path;
        use_detail(varies ? DETAIL_EVENTS : DETAIL_VALUES);
        open_stream(recorder_open(path, O_WRONLY), PHASE_OBSERVED);
        recorder_mark(MARKER_SECRET, 0, 0, 0);
        recorder_mark(MARKER_OBSERVE, 0, 0, 0);
        recorder_tell("marked", 0, 0);
    } else if (recorder_phase <= PHASE_SETUP && recorder_files.prelude_path[0]) {
        use_detail(DETAIL_VALUES);
        open_stream(recorder_open(recorder_files.prelude_path, O_WRONLY), recorder_phase);
    }
}

/* A length that has underflowed would keep the replay busy for ever. */
static uint64_t checked_size(uint64_t size)
{
    if (size > MAX_MARKED_BYTES)
        recorder_refuse("length", size);
    return size;
}

static uint64_t digest_of(uint64_t address, uint64_t size, uint8_t bits)
{
    uint8_t part[256];
    uint64_t digest = size;
    for (uint64_t done = 0; done < size; done += sizeof part) {
        uint64_t count = size - done < sizeof part ? size - done : sizeof part;
        if (!engine_read(part, address + done, count))
            break;
        for (uint64_t i = 0; i < count; i++)
            digest = mix(digest, part[i] & bits);
    }
    return digest;
}

/* Of these bits of each byte. Runs can be compared only while their digests agree. */
static uint64_t note_declassified(uint64_t address, uint64_t size, uint8_t bits)
{
    marked_bytes_declassify(address, size, bits);
    bool is_compared = !whole_program_is_recorded() || marked_bytes_vary();
    uint64_t digest = is_compared ? digest_of(address, size, bits) : 0;
    if (recorder_phase >= PHASE_PREPARE || (marked_bytes_vary() && recorder_has_secrets)) {
        declassified_digest = mix(declassified_digest, digest);
        declassified_bytes += size;
    }
    return digest;
}

static void classify(uint64_t address, uint64_t size)
{
    recorder_expect_secrets();
    recorder_mark(MARKER_TAINT, address, size, marked_bytes_add(address, size, 0xff));
}

static void declassify(uint64_t address, uint64_t size)
{
    recorder_mark(MARKER_DECLASSIFY, address, size, note_declassified(address, size, 0xff));
}

/* A MARKER_TAINT is for the driver's secret here, and a MARKER_SET_TAINT for the target's request.
 */
static void mark_bits(enum marker kind, uint64_t address, uint64_t size, uint8_t bits)
{
    if (kind == MARKER_SET_TAINT && bits != 0xff)
        recorder_mark(MARKER_DECLASSIFY, address, 0, note_declassified(address, size, ~bits));
    uint64_t detail = kind == MARKER_SET_TAINT ? marked_bytes_add(address, size, bits) : bits;
    recorder_mark(kind, address, size, detail);
}

static void set_taint(enum marker kind, uint64_t address, uint64_t bits_address, uint64_t size)
{
    uint8_t bits[4096];
    recorder_expect_secrets();
    for (uint64_t done = 0; done < size; done += sizeof bits) {
        uint64_t count = size - done < sizeof bits ? size - done : sizeof bits;
        bool is_known = engine_read(bits, bits_address + done, count);
        for (uint64_t start = 0, end = 0; start < count; start = end) {
            while (end < count && (!is_known || bits[end] == bits[start]))
                end++;
            mark_bits(kind, address + done + start, end - start, is_known ? bits[start] : 0xff);
        }
    }
}

static void begin_run(const uint64_t words[REQUEST_WORDS])
{
    uint64_t secret = words[3], size = words[4];
    open_stream((int)words[1], PHASE_PREPARE);
    recorder_output_file = (int)words[2];
    recorder.hash = 0;
    if (marked_bytes_vary()) /* then what the set-up declassified can differ between runs too */
        recorder_mark(MARKER_DECLASSIFY, 0, 0, declassified_digest);
    if (recorder.table->randomness_is_secret)
        outside_world_stir(digest_of(secret, size, 0xff));
    set_taint(MARKER_TAINT, secret, words[5], size);
    recorder_mark(MARKER_SECRET, secret, size, 0);
}

void recorder_end_run(void)
{
    close_stream();
    recorder_tell("hash", recorder.hash, prepare_hash);
    recorder_tell("declassified", declassified_digest, declassified_bytes);
    outside_world_report();
    kernel_report();
    marked_bytes_report();
}

bool recorder_request(uint64_t address, uint64_t *answer)
{
    uint64_t words[REQUEST_WORDS] = {0}, word_size = recorder.word_size;
    for (unsigned n = 0; n < REQUEST_WORDS; n++)
        if (!engine_read(&words[n], address + n * word_size, word_size))
            return false;
    if (words[0] == REQUEST_CLASSIFY || words[0] == REQUEST_SET_TAINT ||
        words[0] == REQUEST_DECLASSIFY || words[0] == REQUEST_DECLASSIFY_IF_ADDRESSABLE)
        recorder_mark(MARKER_EXTENT, address + word_size,
                      (words[0] == REQUEST_SET_TAINT ? 3 : 2) * word_size, 0);
    switch (words[0]) {
    case REQUEST_IS_WATCHED:
        break;
    case REQUEST_FIRST_SECRET:
    case REQUEST_GET_TAINT:
        /* A target's runs must not depend on taint, which most of them do not follow. */
        if (whole_program_is_recorded())
            *answer = whole_program_answer(words);
        return whole_program_is_recorded();
    case REQUEST_CLASSIFY:
        classify(words[1], checked_size(words[2]));
        break;
    case REQUEST_SET_TAINT:
        set_taint(MARKER_SET_TAINT, words[1], words[2], checked_size(words[3]));
        break;
    case REQUEST_DECLASSIFY:
    case REQUEST_DECLASSIFY_IF_ADDRESSABLE:
        declassify(words[1], checked_size(words[2]));
        break;
    case REQUEST_SETUP:
        recorder_phase = PHASE_SETUP;
        break;
    case REQUEST_SETUP_DONE:
        close_stream();
        break;
    case REQUEST_DETAIL:
        use_detail((enum detail)words[1]);
        break;
    case REQUEST_BEGIN:
        begin_run(words);
        break;
    case REQUEST_OBSERVE:
        recorder_phase = PHASE_OBSERVED;
        prepare_hash = recorder.hash;
        recorder.hash = 0;
        recorder_mark(MARKER_OBSERVE, 0, 0, 0);
        break;
    case REQUEST_KEEP:
        recorder_mark(MARKER_KEEP, words[1], checked_size(words[2]), 0);
        break;
    case REQUEST_NAME:
        names_add(words[1], words[2] < MAX_MARKED_BYTES ? words[2] : MAX_MARKED_BYTES, words[3]);
        break;
    case REQUEST_END:
        recorder_end_run();
        break;
    default:
        return false;
    }
    *answer = 1;
    return true;
}
