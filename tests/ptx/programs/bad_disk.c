// Preloaded, it makes the disk under the cache misbehave as BAD_DISK says: `read-only`, or, half way
// through a write, `full` or `kill`.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static __thread int entry = -1;

static int is(const char *mode) { return strcmp(getenv("BAD_DISK"), mode) == 0; }

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int), is_entry = flags & O_CREAT && strstr(path, getenv("CUPRITE_CACHE_DIR")) == path;
    va_end(rest);
    if (is_entry && is("read-only")) {
        errno = EROFS;
        return -1;
    }
    int file = syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    entry = is_entry ? file : entry;
    return file;
}

ssize_t write(int file, const void *bytes, size_t count) {
    if (file != entry) {
        return syscall(SYS_write, file, bytes, count);
    }
    syscall(SYS_write, file, bytes, count / 2);
    if (is("kill")) {
        raise(SIGKILL);
    }
    entry = -1;
    errno = ENOSPC;
    return -1;
}
