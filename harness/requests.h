/* How the driver talks to whatever runs it. */
#ifndef ISOTRACE_REQUESTS_H
#define ISOTRACE_REQUESTS_H

#include "request_sequence.h"

enum request {
    /* Fixed by Valgrind's interface. */
    REQUEST_IS_WATCHED = 0x1001,
    REQUEST_PRINT = 0x1403,            /* a format, and the address of its va_list */
    REQUEST_ERROR_REPORTING = 0x1801,  /* 1 to switch off, -1 to switch on again */
    REQUEST_CLASSIFY = 0x4d430001,     /* address, size */
    REQUEST_DECLASSIFY = 0x4d430002,   /* address, size */
    REQUEST_FIRST_SECRET = 0x4d430005, /* address, size */
    REQUEST_GET_TAINT = 0x4d430008,    /* address, bits, size */
    REQUEST_SET_TAINT = 0x4d430009,    /* address, bits, size */
    REQUEST_DECLASSIFY_IF_ADDRESSABLE = 0x4d43000b,

    /* Ours, in the order in which the driver sends them. */
    REQUEST_SETUP = 0x49540000,
    REQUEST_SETUP_DONE,
    REQUEST_DETAIL,  /* detail: of the runs forked from now on */
    REQUEST_BEGIN,   /* stream or -1, output file, secret, its size, its secret bits */
    REQUEST_OBSERVE, /* isotrace_prepare is over */
    REQUEST_KEEP,    /* address, size */
    REQUEST_END,
    REQUEST_NAME, /* address, size, name; at any time */
};

#define REQUEST_WORDS 6
#define REQUEST_CODE  "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33\x48\x87\xdb"
#define REQUEST_CODE_SIZE 19

#define REQUEST(...) isotrace_send_request((const uintptr_t[REQUEST_WORDS]){__VA_ARGS__})

#endif
