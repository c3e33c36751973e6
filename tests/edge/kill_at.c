/* kill_at N PROGRAM...: kills the program as it begins its Nth change to a file. With 0, or if it
 * makes fewer, lets it end and prints how many it made. Exits with 9 after a kill. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/ptrace.h>

static int is_file(pid_t thread, unsigned long long descriptor) {
    char path[64];
    struct stat found;
    snprintf(path, sizeof path, "/proc/%d/fd/%llu", thread, descriptor);
    return descriptor > 2 && stat(path, &found) == 0 && S_ISREG(found.st_mode);
}

static int is_change(pid_t thread, const struct ptrace_syscall_info *call) {
    switch (call->entry.nr) {
    case SYS_write:
    case SYS_pwrite64:
    case SYS_sendfile:
        return is_file(thread, call->entry.args[0]);
    case SYS_openat:
        return (call->entry.args[2] & (O_CREAT | O_TRUNC)) != 0;
#ifdef SYS_rename
    case SYS_rename: case SYS_unlink: case SYS_mkdir: case SYS_rmdir: case SYS_chmod:
#endif
    case SYS_renameat: case SYS_renameat2: case SYS_unlinkat: case SYS_mkdirat: case SYS_linkat:
    case SYS_fchmod: case SYS_fchown: case SYS_ftruncate: case SYS_copy_file_range:
    case SYS_fsync: case SYS_fdatasync:
        return 1;
    default:
        return 0;
    }
}

int main(int count, char **words) {
    if (count < 3) {
        return 2;
    }
    long fatal = atol(words[1]), changes = 0;
    pid_t program = fork();
    if (program == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execvp(words[2], words + 2);
        _exit(127);
    }
    int status;
    waitpid(program, &status, 0);
    ptrace(PTRACE_SETOPTIONS, program, 0,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    ptrace(PTRACE_SYSCALL, program, 0, 0);
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            continue;
        }
        struct ptrace_syscall_info call;
        int stop = WSTOPSIG(status);
        if (stop == (SIGTRAP | 0x80) &&
            ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call) > 0 &&
            call.op == PTRACE_SYSCALL_INFO_ENTRY && is_change(thread, &call) &&
            ++changes == fatal) {
            kill(program, SIGKILL);
        }
        int is_ours = (stop & 0x7f) == SIGTRAP || stop == SIGSTOP;
        ptrace(PTRACE_SYSCALL, thread, 0, is_ours ? 0 : stop);
    }
    fprintf(stderr, "%ld\n", changes);
    return fatal > 0 && changes >= fatal ? 9 : 0;
}
