#include "bench/support/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* RETURNED is the child's exit status after `work`: one that a kernel which calls exit is unlikely to use. */
enum { POLL_MICROSECONDS = 5000, RETURNED = 113 };

void *bench_shared_create(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (memory != MAP_FAILED)
        return memory;
    bench_fail("out of host memory");
    return NULL;
}

void bench_shared_destroy(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

bool bench_child_run(void (*work)(void *user), bool (*watch)(void *user), void *user, char fate[BENCH_FATE_SIZE])
{
    bool killed = false;
    int status = 0;

    fflush(NULL);
    const pid_t child = fork();
    if (child < 0)
        return bench_fail("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        work(user);
        _exit(RETURNED);
    }
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (!watch(user) && !killed)
            killed = kill(child, SIGKILL) == 0;
        usleep(POLL_MICROSECONDS);
    }
    if (WIFEXITED(status))
        snprintf(fate, BENCH_FATE_SIZE, "%s", WEXITSTATUS(status) == RETURNED ? "" : "ended the process");
    else if (killed)
        snprintf(fate, BENCH_FATE_SIZE, "hung");
    else
        snprintf(fate, BENCH_FATE_SIZE, "crashed: %s", strsignal(WTERMSIG(status)));
    return true;
}
