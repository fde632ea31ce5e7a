// An RCCL with code for gfx1100, whose all-reduce is a copy. It prints what it is given.
#include <limits.h>
#include <stdio.h>

int hipMemcpyDtoDAsync(void *to, const void *from, size_t size, void *stream);

#define TARGET "hipv4-amdgcn-amd-amdhsa--gfx1100"
__attribute__((section(".hip_fatbin"), used)) static const struct {
    char magic[24];
    size_t count, offset, size, length;
    char target[sizeof TARGET];
} bundle = {"__CLANG_OFFLOAD_BUNDLE__", 1, 0, 0, sizeof TARGET - 1, TARGET};

typedef struct {
    char bytes[128];
} Id;

typedef struct {
    size_t size;
    unsigned magic, version;
    int blocking, cluster, least, most;
    const char *network;
    int shares, traffic;
} Config;

int ncclGetVersion(int *version) { return *version = 22105, 0; }
int ncclGetUniqueId(Id *id) { return *id = (Id){"mock"}, 0; }
int ncclCommInitRank(long *comm) { return *comm = 1, 0; }
int ncclCommGetAsyncError(long comm, int *status) { return *status = 0; }
int ncclCommDestroy(void) { return 0; }
int ncclCommAbort(void) { return 0; }
int ncclGroupStart(void) { return 0; }
int ncclGroupEnd(void) { return 0; }
const char *ncclGetLastError(void) { return "unlucky"; }

int ncclCommInitRankConfig(long *comm, int ranks, Id id, int rank, const Config *it) {
    printf("%zu %u %s", it->size, it->version, it->network ? it->network : "-");
    const int numbers[] = {it->blocking, it->cluster, it->most, it->shares, it->traffic};
    for (int at = 0; at < 5; at++) printf(numbers[at] == INT_MIN ? " -" : " %d", numbers[at]);
    printf("; ");
    // As RCCL does, it calls a name that Cuprite exports too.
    return ncclCommInitRank(comm);
}

int ncclAllReduce(const void *from, void *to, size_t count, int type, int op, long comm, void *stream) {
    if (count == 13) return 2;
    printf("%zu ", count);
    return hipMemcpyDtoDAsync(to, from, 4 * count, stream);
}
