/*
 * One exchange over a reliable connection to the host.
 *
 *   rc_peer ADDRESS PORT SIZE send         sends SIZE bytes, and expects their complement
 *   rc_peer ADDRESS PORT SIZE late FILE    the same, with no receive buffer until FILE exists
 *   rc_peer ADDRESS PORT SIZE write|read|add    tries that, and prints how it ended
 */
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <string.h>
#include <unistd.h>

#include "peer.h"

/* 17 s on both sides, so that what recovers a loss is a NAK and not a timer. */
static uint8_t ack_timeout = 22;
enum { RESOLVE_MS = 60000 };

static struct rdma_cm_id *resolve(const char *address, const char *port)
{
    struct rdma_addrinfo hints = {.ai_port_space = RDMA_PS_TCP}, *found;
    struct ibv_qp_init_attr queues = {
        .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = 1,
    };
    struct rdma_cm_id *id;
    REQUIRE(!rdma_getaddrinfo(address, port, &hints, &found));
    REQUIRE(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
    REQUIRE(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &ack_timeout, 1));
    REQUIRE(!rdma_resolve_addr(id, NULL, found->ai_dst_addr, RESOLVE_MS));
    REQUIRE(!rdma_resolve_route(id, RESOLVE_MS));
    REQUIRE(!rdma_create_qp(id, NULL, &queues));
    return id;
}

static enum ibv_wr_opcode opcode_of(const char *mode)
{
    if (!strcmp(mode, "write"))
        return IBV_WR_RDMA_WRITE;
    if (!strcmp(mode, "read"))
        return IBV_WR_RDMA_READ;
    return strcmp(mode, "add") ? IBV_WR_SEND : IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static enum ibv_wc_status perform(struct rdma_cm_id *id, enum ibv_wr_opcode opcode,
                                  struct ibv_mr *memory, size_t size)
{
    struct ibv_sge part = {(uintptr_t)memory->addr, size, memory->lkey};
    struct ibv_send_wr work = {.sg_list = &part, .num_sge = 1, .opcode = opcode}, *refused;
    struct ibv_wc done;
    REQUIRE(!ibv_post_send(id->qp, &work, &refused));
    REQUIRE(rdma_get_send_comp(id, &done) == 1);
    return done.status;
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 5);
    setlinebuf(stdout);
    size_t size = atoi(argv[3]);
    const char *go_ahead = argv[5];
    struct rdma_cm_id *id = resolve(argv[1], argv[2]);
    /* The reply has a spare byte, so that one that is too long shows. */
    uint8_t *request = malloc(2 * size + 1), *reply = request + size;
    struct ibv_mr *memory = rdma_reg_msgs(id, request, 2 * size + 1);
    REQUIRE(memory);
    fill_request(request, size);

    if (!go_ahead)
        REQUIRE(!rdma_post_recv(id, NULL, reply, size + 1, memory));
    REQUIRE(!rdma_connect(id, NULL));
    enum ibv_wc_status status = perform(id, opcode_of(argv[4]), memory, size);
    if (status != IBV_WC_SUCCESS) {
        puts(ibv_wc_status_str(status));
    } else {
        if (go_ahead) {
            while (access(go_ahead, F_OK))
                usleep(10000);
            REQUIRE(!rdma_post_recv(id, NULL, reply, size + 1, memory));
        }
        struct ibv_wc done;
        REQUIRE(rdma_get_recv_comp(id, &done) == 1 && done.status == IBV_WC_SUCCESS);
        check_reply(reply, done.byte_len);
    }
    REQUIRE(!rdma_disconnect(id));
    return 0;
}
