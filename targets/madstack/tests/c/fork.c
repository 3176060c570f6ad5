/* What a child has of its parent's libibumad, and the parent of its own afterwards. */

#include "check.h"

#include <sys/wait.h>

static void gets_its_own_answers(int port, uint32_t tid)
{
    CHECK(ask(port, TO_CA3, tid, AN_HOUR) == 0 && ask(port, UNCABLED, tid + 1, 20) == 0);
    struct umad answered = receive(port), lost = receive(port);
    CHECK(answered.status == 0 && tid_of(&answered) == tid);
    CHECK(lost.status == ETIMEDOUT && tid_of(&lost) == tid + 1);
}

static void wait_for(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void after_listing_devices(void)
{
    char names[1][20];
    CHECK(umad_get_cas_names(names, 1) == 1);
    pid_t child = fork();
    gets_its_own_answers(open_client(), 1);
    if (child)
        wait_for(child);
}

/* The child leaves replies unread, under the very TIDs that its parent then uses. */
static void child_first(void)
{
    int port = open_client();
    CHECK(umad_register(port, 4, 1, 0, NULL) == 1 && umad_register(port, 5, 1, 0, NULL) == 2);
    CHECK(umad_unregister(port, 1) == 0);
    gets_its_own_answers(port, 1);
    pid_t child = fork();
    if (child == 0) {
        gets_its_own_answers(port, 3);
        CHECK(ask(port, TO_CA3, 6, AN_HOUR) == 0 && umad_poll(port, FOREVER) == 0);
        exit(0);
    }
    wait_for(child);
    gets_its_own_answers(port, 5);
    CHECK(umad_unregister(port, 1) < 0 && umad_unregister(port, 2) == 0);
    CHECK(umad_get_fd(port) == port && umad_close_port(port) == 0);
}

static void both_at_once(void)
{
    int port = open_client();
    pid_t child = fork();
    for (uint32_t tid = 0; tid < 20; tid += 2)
        gets_its_own_answers(port, tid + (child ? 100 : 200));
    if (child)
        wait_for(child);
}

/* The parent takes the outcome, so the child's wait for it must end in an error. */
static void lost_request(void)
{
    int port = open_client(), length = 256, turn[2];
    struct umad umad;
    CHECK(pipe(turn) == 0 && ask(port, TO_CA3, 1, AN_HOUR) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(read(turn[0], &umad, 1) == 1);
        FAILS(umad_recv(port, &umad, &length, FOREVER), -EIO, EIO);
        gets_its_own_answers(port, 2);
        exit(0);
    }
    CHECK(receive(port).status == 0 && write(turn[1], "", 1) == 1);
    wait_for(child);
}

/* It has a claim, and a request under way if it has a server to keep that for it. */
static void become_a_daemon(void)
{
    long gets[16 / sizeof(long)] = {1 << GET};
    int done[2], is_served = getenv("MADSTACK_SOCKET") != NULL;
    CHECK(pipe(done) == 0);
    pid_t parent = fork();
    if (parent) {
        char byte;
        CHECK(close(done[1]) == 0 && read(done[0], &byte, 1) == 1);
        return wait_for(parent);
    }
    int port = open_client();
    CHECK(umad_register(port, VENDOR, 1, 0, gets) == 1);
    CHECK(!is_served || ask(port, TO_CA3, 1, AN_HOUR) == 0);
    if (fork() || setsid() < 0 || fork())
        _exit(0);
    CHECK(!is_served || receive(port).status == 0);
    gets_its_own_answers(port, 2);
    CHECK(umad_unregister(port, 1) == 0 && write(done[1], "", 1) == 1);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    CASE(after_listing_devices);
    CASE(child_first);
    CASE(both_at_once);
    CASE(lost_request);
    CASE(become_a_daemon);
    return 2;
}
