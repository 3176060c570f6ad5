/* Layouts, return values and errno. */

#include "check.h"

#include <dlfcn.h>
#include <fcntl.h>

static const uint64_t CA1 = 0x0200000001000020;

static void has_version(const char *version, char *names, int count)
{
    for (char *name = strtok(names, " "); name; name = strtok(NULL, " "), count--) {
        char symbol[64];
        snprintf(symbol, sizeof symbol, "umad_%s", name);
        CHECK(dlvsym(RTLD_DEFAULT, symbol, version));
        CHECK(!dlvsym(RTLD_DEFAULT, symbol, "IBUMAD_9.9"));
    }
    CHECK(count == 0);
}

static void symbols(void)
{
    has_version("IBUMAD_1.0", (char[]){
        "addr_dump attribute_str class_str close_port common_mad_status_str debug done dump "
        "get_ca get_ca_portguids get_cas_names get_fd get_issm_path get_mad get_mad_addr "
        "get_pkey get_port init method_str open_port poll recv register register2 register_oui "
        "release_ca release_port sa_mad_status_str send set_addr set_addr_net set_grh set_pkey "
        "size status unregister"}, 36);
    has_version("IBUMAD_1.1", (char[]){"get_ca_device_list free_ca_device_list"}, 2);
    has_version("IBUMAD_1.2", (char[]){"sort_ca_device_list"}, 1);
    has_version("IBUMAD_1.3", (char[]){"open_smi_port"}, 1);
    has_version("IBUMAD_1.4", (char[]){"get_smi_gsi_pairs get_smi_gsi_pair_by_ca_name"}, 2);
}

static void devices(void)
{
    char names[2][20];
    uint64_t guids[2];
    struct ca ca;
    struct port port;
    struct pair pair;
    CHECK(umad_init() == 0 && umad_get_cas_names(names, 2) == 1);
    CHECK(umad_get_ca_portguids(names[0], guids, 2) == 2);
    CHECK(guids[0] == 0 && be64toh(guids[1]) == CA1 + 1);

    CHECK(umad_get_ca(names[0], &ca) == 0 && strcmp(ca.name, names[0]) == 0);
    CHECK(ca.node_type == 1 && ca.port_count == 1 && be64toh(ca.node_guid) == CA1);
    CHECK(!ca.ports[0] && ca.ports[1]->guid == guids[1] && !ca.ports[2]);
    CHECK(umad_release_ca(&ca) == 0 && umad_release_ca(&ca) == 0);

    CHECK(umad_get_port(NULL, 0, &port) == 0 && port.number == 1 && port.lid == 2);
    CHECK(port.state == 2 && port.phys_state == 5 && port.rate == 100);
    CHECK(port.pkey_count == 64 && port.pkeys[0] == 0xffff);
    CHECK(strcmp(port.link_layer, "InfiniBand") == 0 && umad_release_port(&port) == 0);
    CHECK(port.pkey_count == 0 && umad_get_ca_portguids(names[0], NULL, 2) == 0);

    struct pair pairs[2] = {[1] = {.smi_port = 7}};
    CHECK(umad_get_smi_gsi_pairs(pairs, 2) == 1 && strcmp(pairs[0].gsi_name, names[0]) == 0);
    CHECK(pairs[1].smi_port == 0);
    CHECK(umad_get_smi_gsi_pair_by_ca_name(NULL, 0, &pair, 1) == 0 && pair.smi_port == 1);
    CHECK(umad_close_port(umad_open_smi_port(pair.smi_name, pair.smi_port)) == 0);

    struct device_node *list = umad_get_ca_device_list();
    CHECK(list && !list->next && strcmp(list->name, names[0]) == 0);
    umad_free_ca_device_list(list);
    struct device_node a = {NULL, "a"}, c = {&a, "c"}, b = {&c, "b"};
    list = &b;
    CHECK(umad_sort_ca_device_list(&list, 2) == EINVAL && umad_sort_ca_device_list(&list, 0) == 0);
    CHECK(list == &a && a.next == &b && b.next == &c && !c.next && umad_done() == 0);
}

static void headers(void)
{
    struct umad umad = {.status = 110};
    struct address *address = umad_get_mad_addr(&umad);
    struct address route = {.gid = {0xfe}, .gid_index = 77, .hop_limit = 9, .flow_label = 0x12345};
    CHECK(umad_size() == 64 && umad_get_mad(&umad) == umad.mad && address == &umad.address);
    CHECK(umad_status(&umad) == 110);
    CHECK(umad_set_addr(&umad, 0x102, 1, 5, 0x80010000) == 0 && address->sl == 5);
    CHECK(address->lid == htons(0x102) && address->qpn == htonl(1));
    CHECK(address->qkey == htonl(0x80010000));
    CHECK(umad_set_addr_net(&umad, 7, 8, 0, 9) == 0 && address->lid == 7 && address->qpn == 8);
    CHECK(umad_set_pkey(&umad, 3) == 0 && umad_get_pkey(&umad) == 3 && address->pkey_index == 3);
    CHECK(umad_set_grh(&umad, &route) == 0 && address->grh_present && address->gid[0] == 0xfe);
    CHECK(address->hop_limit == 9 && address->flow_label == htonl(0x12345) && !address->gid_index);
    CHECK(umad_set_grh(&umad, NULL) == 0 && !address->grh_present);
    CHECK(umad_debug(2) == 2 && umad_debug(-1) == 2);

    CHECK(strcmp(umad_class_str(3), "SubnAdm") == 0);
    CHECK(strcmp(umad_method_str(3, 0x92), "GetTableResp") == 0);
    CHECK(strcmp(umad_attribute_str(0x81, htons(0x15)), "PortInfo") == 0);
    CHECK(strcmp(umad_common_mad_status_str(htons(4)), "Bad Version") == 0);
    CHECK(strcmp(umad_sa_mad_status_str(htons(0x300)), "No Records") == 0);
}

static void bad_device_arguments(void)
{
    char path[4];
    struct pair pair = {.smi_port = 7};
    uint64_t guid;
    struct ca ca;
    struct port port;
    FAILS(umad_open_port("mlx5_0", 0), -ENODEV, ENODEV);
    FAILS(umad_open_port(NULL, 2), -EINVAL, EINVAL);
    FAILS(umad_open_port(NULL, 257), -EINVAL, EINVAL);
    FAILS(umad_get_ca("mlx5_0", &ca), -ENODEV, ENODEV);
    FAILS(umad_get_ca(NULL, NULL), -EINVAL, EINVAL);
    FAILS(umad_get_port(NULL, -1, &port), -EIO, EIO);
    FAILS(umad_get_port(NULL, 1, NULL), -EINVAL, EINVAL);
    FAILS(umad_get_cas_names(NULL, 1), -1, EINVAL);
    FAILS(umad_get_ca_portguids(NULL, &guid, 1), -ENOMEM, ENOMEM);
    CHECK(umad_get_issm_path(NULL, 1, path, sizeof path) == 0 && strlen(path) == sizeof path - 1);
    FAILS(umad_get_smi_gsi_pair_by_ca_name("mlx5_0", 0, &pair, 1), -ENODEV, ENODEV);
    FAILS(umad_get_smi_gsi_pair_by_ca_name(NULL, 2, &pair, 1), -ENODEV, ENODEV);
    CHECK(pair.smi_port == 0 && umad_get_smi_gsi_pair_by_ca_name(NULL, 0, NULL, 1) == -1);
    FAILS(umad_get_issm_path(NULL, 1, NULL, 256), -EINVAL, EINVAL);
    FAILS(umad_release_ca(NULL), -ENODEV, ENODEV);
    FAILS(umad_release_port(NULL), -ENODEV, ENODEV);
    FAILS(umad_set_addr(NULL, 1, 1, 0, 0), -EINVAL, EINVAL);
    CHECK(!umad_get_mad(NULL) && umad_sort_ca_device_list(NULL, 0) == EINVAL);
    umad_dump(NULL), umad_addr_dump(NULL), umad_free_ca_device_list(NULL);
}

static void bad_registrations(void)
{
    int port = open_client();
    long gets[16 / sizeof(long)] = {1 << GET};
    uint32_t agent;
    struct registration wanted = {.class = VENDOR, .class_version = 1, .flags = 6, .oui = 0x1405};
    FAILS(umad_register(port, 0x50, 1, 0, NULL), -EPERM, EINVAL);
    FAILS(umad_register(port, 0x104, 1, 0, NULL), -EPERM, EINVAL);
    FAILS(umad_register(port, 9, 1, 1, NULL), -EPERM, EINVAL);
    FAILS(umad_register(port, 3, 2, 2, NULL), -EPERM, EINVAL);
    FAILS(umad_register(-1, 4, 1, 0, NULL), -EPERM, EINVAL);
    FAILS(umad_register_oui(port, 4, 0, (uint8_t[]){0, 0x14, 5}, NULL), -EINVAL, EINVAL);
    FAILS(umad_register_oui(port, VENDOR, 0, (uint8_t[3]){0}, gets), -EPERM, EINVAL);
    FAILS(umad_unregister(port, 1), -1, EINVAL);
    CHECK(umad_register2(port, NULL, &agent) == EINVAL);
    CHECK(umad_register2(port, &wanted, &agent) == EINVAL && wanted.flags == 1);

    wanted.methods[0] = 1 << GET;
    CHECK(umad_register2(port, &wanted, &agent) == 0 && agent == 1);
    FAILS(umad_register(open_client(), VENDOR, 1, 0, gets), -EPERM, EINVAL);
}

static void bad_traffic(void)
{
    int port = open_client(), length = 256, negative = -1;
    struct umad umad[2] = {smp(UNCABLED, 1)};
    FAILS(umad_send(port, 1, umad, 256, 0, 0), -EIO, EIO);
    FAILS(umad_send(port, 32, umad, 256, 0, 0), -EIO, EINVAL);
    FAILS(umad_send(port, -1, umad, 256, 0, 0), -EIO, EINVAL);
    FAILS(umad_send(port, 0, NULL, 256, 0, 0), -EIO, EINVAL);
    FAILS(umad_send(port, 0, umad, -1, 0, 0), -EIO, EINVAL);
    FAILS(umad_send(port, 0, umad, 0, 0, 0), -EIO, EINVAL);
    FAILS(umad_send(port, 0, umad, 35, 0, 0), -EIO, EINVAL);
    FAILS(umad_send(port, 0, umad, 257, 0, 0), -EIO, EINVAL);
    CHECK(umad_send(port, 0, umad, 256, AN_HOUR, 0) == 0);
    FAILS(umad_send(port, 0, umad, 256, AN_HOUR, 0), -EIO, EINVAL);

    FAILS(umad_recv(port, NULL, &length, 0), -EINVAL, EINVAL);
    FAILS(umad_recv(port, umad, NULL, 0), -EINVAL, EINVAL);
    FAILS(umad_recv(port, umad, &negative, 0), -EINVAL, EINVAL);
    FAILS(umad_recv(port, umad, &length, 0), -EWOULDBLOCK, EWOULDBLOCK);
    FAILS(umad_recv(port, umad, &length, 5), -ETIMEDOUT, ETIMEDOUT);
    CHECK(umad_poll(port, 0) == -ETIMEDOUT && umad_close_port(port) == 0);

    FAILS(umad_close_port(port), -EINVAL, EINVAL);
    FAILS(umad_get_fd(port), -EINVAL, EINVAL);
    FAILS(umad_recv(port, umad, &length, FOREVER), -EINVAL, EINVAL);
}

static int is_sm(void)
{
    struct port port;
    CHECK(umad_get_port(NULL, 0, &port) == 0 && umad_release_port(&port) == 0);
    return ntohl(port.capmask) >> 1 & 1;
}

static void issm(void)
{
    char path[256];
    CHECK(umad_get_issm_path(NULL, 1, path, sizeof path) == 0 && !is_sm());
    int held = open(path, O_NONBLOCK);
    CHECK(held >= 0 && is_sm());
    CHECK(close(held) == 0 && !is_sm());
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    CASE(symbols);
    CASE(devices);
    CASE(headers);
    CASE(bad_device_arguments);
    CASE(bad_registrations);
    CASE(bad_traffic);
    CASE(issm);
    return 2;
}
