#include "cli/exec/child.h"

#include "cli/support/options.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

static sighandler_t inherited_sigxfsz = SIG_DFL;

void cli_ignore_sigxfsz(void)
{
    inherited_sigxfsz = signal(SIGXFSZ, SIG_IGN);
}

int cli_child_become(char **program)
{
    signal(SIGXFSZ, inherited_sigxfsz);
    execvp(program[0], program);
    const int status = errno == ENOENT ? NOT_FOUND : CANNOT_RUN;
    cli_fail("cannot run %s: %s", program[0], strerror(errno));
    return status;
}

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

/* Lets a signal have its usual effect on us. */
static void suffer(int number)
{
    const sigset_t set = only(number);
    sigset_t before;
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void let_go_of(int descriptor)
{
    const int null = open("/dev/null", O_RDWR);
    if (null >= 0 && null != descriptor) {
        dup2(null, descriptor);
        close(null);
    }
}

/* A signal to the whole process group, as from Ctrl-C or mpirun, reaches the program by itself, and must not be sent to
 * it again. Nothing in a signal says whom it was for, so an idle member of the group is asked whether it got it too. */
typedef struct bystander {
    pid_t pid;
    int socket;
} bystander;

static _Noreturn void stand_by(int socket, char **program)
{
    /* It goes by the program's name, so that a search of the processes for ours does not find it. */
    prctl(PR_SET_NAME, "(idle)");
    memset(program_invocation_name, 0, (size_t)(program[0] - program_invocation_name));
    for (unsigned char number; read(socket, &number, 1) == 1;) {
        const sigset_t set = only(number);
        const bool has_it = sigtimedwait(&set, NULL, &(struct timespec){ 0 }) == number;
        send(socket, &has_it, sizeof has_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bystander start_bystander(char **program)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (bystander){ -1, -1 };
    const pid_t pid = fork();
    close(ends[pid != 0]);
    if (pid == 0)
        stand_by(ends[1], program);
    return (bystander){ pid, ends[0] };
}

static bool was_for_the_group(const bystander *member, int number)
{
    bool has_it = false;
    if (number == SIGCONT) { /* it may be stopped itself, and a second SIGCONT does no harm */
        if (member->pid > 0)
            kill(member->pid, SIGCONT);
        return false;
    }
    return send(member->socket, &(unsigned char){ (unsigned char)number }, 1, MSG_NOSIGNAL) == 1 &&
           read(member->socket, &has_it, sizeof has_it) > 0 && has_it;
}

/* All signals are blocked. */
static int relay_until_exit(pid_t child, char **program)
{
    const bystander member = start_bystander(program);
    sigset_t all;
    int status = 0;
    sigfillset(&all);
    while (waitpid(child, &status, WNOHANG) == 0) {
        const int number = sigwaitinfo(&all, NULL);
        if (number < 0 || number == SIGCHLD)
            continue;
        if (!was_for_the_group(&member, number) || getpgid(child) != getpgrp())
            kill(child, number);
        if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
            suffer(number);
    }
    close(member.socket);
    if (member.pid > 0 && kill(member.pid, SIGKILL) == 0)
        waitpid(member.pid, NULL, 0);
    while (sigtimedwait(&all, NULL, &(struct timespec){ 0 }) > 0) /* these were meant for the program */
        continue;
    return status;
}

bool cli_child_run(int (*start)(char **program), char **program, int *status)
{
    bool *has_failed = mmap(NULL, sizeof *has_failed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct sigaction on_child;
    sigset_t all, before;
    const pid_t parent = getpid();
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &on_child);
    const pid_t child = has_failed == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
        if (getppid() != parent)
            raise(SIGKILL);
        sigaction(SIGCHLD, &on_child, NULL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        const int failure = start(program);
        *has_failed = true;
        _exit(failure);
    }
    if (child < 0) {
        cli_fail("cannot run %s: %s", program[0], strerror(errno));
        *status = W_EXITCODE(CANNOT_RUN, 0);
    } else {
        let_go_of(STDIN_FILENO); /* so that the other end of a pipe sees the program close it */
        let_go_of(STDOUT_FILENO);
        *status = relay_until_exit(child, program);
    }
    signal(SIGPIPE, SIG_IGN); /* what we still write must not change the exit status */
    sigprocmask(SIG_SETMASK, &before, NULL);
    return child > 0 && !*has_failed;
}

int cli_child_mirror(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }); /* the program's core is the one to keep */
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    suffer(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
