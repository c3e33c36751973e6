/* Preloaded: adds the seconds in the file $FALSE_CLOCK to this process's wall clock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
    int outcome = real(clock, now);
    const char *path = getenv("FALSE_CLOCK");
    FILE *file = clock == CLOCK_REALTIME && path ? fopen(path, "re") : NULL;
    if (file) {
        long long offset;
        if (fscanf(file, "%lld", &offset) == 1) {
            now->tv_sec += offset;
        }
        fclose(file);
    }
    return outcome;
}
