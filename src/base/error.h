/* Errors: a kind to branch on, and bounded text that gathers context on its way up. */
#pragma once

#include "base/macros.h"

enum error_kind {
    ERROR_NONE,
    ERROR_FAILED,  /* none of the below; it did not happen */
    ERROR_INVALID, /* bad input; trying again will not help */
    ERROR_USAGE,   /* a bad command line */
    ERROR_NOT_FOUND,
    ERROR_EXISTS,
    ERROR_CONFLICT, /* a precondition no longer holds */
    ERROR_GONE,     /* a resource version or page token has expired */
    ERROR_DENIED,   /* not authenticated or not permitted */
    ERROR_THROTTLED,
    ERROR_UNREACHABLE, /* the request was never sent */
    ERROR_UNKNOWN,     /* the request may or may not have taken effect */
    ERROR_READ_ONLY,   /* the write gate is shut: not the leader, or read-only */
    ERROR_NO_CAPACITY,
    ERROR_NOT_READY,
};

struct error {
    enum error_kind kind;
    char text[1020];
};

/* Both return false, so that a failure is one line. error_wrap prepends "context: ". */
bool error_set(struct error *err, enum error_kind kind, const char *format, ...) PRINTF(3, 4);
bool error_wrap(struct error *err, const char *format, ...) PRINTF(2, 3);
