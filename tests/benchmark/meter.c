/* meter REPORT COMMAND...
 *
 * Runs the command, waits for it and all its descendants, and writes their CPU microseconds and
 * the highest RSS of any of them, in KiB, to REPORT. A child of Python could not be measured so:
 * its peak RSS starts at Python's own. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    if (count < 3 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return 125;
    pid_t child = fork();
    if (child <= 0) {
        if (child == 0) execvp(words[2], words + 2);
        perror(words[2]);
        return 127;
    }
    int status, result = 0;
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        if (ended == child) result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    struct rusage used;
    FILE *report = fopen(words[1], "w");
    if (!report || getrusage(RUSAGE_CHILDREN, &used) != 0) {
        perror(words[1]);
        return 125;
    }
    long long seconds = used.ru_utime.tv_sec + used.ru_stime.tv_sec;
    long long microseconds = seconds * 1000000 + used.ru_utime.tv_usec + used.ru_stime.tv_usec;
    fprintf(report, "%lld %ld\n", microseconds, used.ru_maxrss);
    return fclose(report) == 0 ? result : 125;
}
