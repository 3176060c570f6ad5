/* What the tests use of libibumad's interface, so that they need no development package. */

#include <stddef.h>
#include <stdint.h>

struct address {
    uint32_t qpn, qkey;
    uint16_t lid;
    uint8_t sl, path_bits, grh_present, gid_index, hop_limit, traffic_class, gid[16];
    uint32_t flow_label;
    uint16_t pkey_index;
    uint8_t reserved[6];
};

struct umad {
    uint32_t agent, status, timeout_ms, retries, length;
    struct address address;
    uint8_t mad[256];
};

struct port {
    char ca_name[20];
    int number;
    unsigned lid, lmc, sm_lid, sm_sl, state, phys_state, rate;
    uint32_t capmask;
    uint64_t gid_prefix, guid;
    unsigned pkey_count;
    uint16_t *pkeys;
    char link_layer[20];
};

struct ca {
    char name[20];
    unsigned node_type;
    int port_count;
    char firmware[20], model[40], revision[20];
    uint64_t node_guid, system_guid;
    struct port *ports[10];
};

struct device_node {
    struct device_node *next;
    const char *name;
};

struct registration {
    uint8_t class, class_version;
    uint32_t flags;
    uint64_t methods[2];
    uint32_t oui;
    uint8_t rmpp_version;
};

struct pair {
    char smi_name[20];
    uint32_t smi_port;
    char gsi_name[20];
    uint32_t gsi_port;
};

int umad_init(void), umad_done(void), umad_debug(int);
int umad_get_cas_names(char (*)[20], int), umad_get_ca_portguids(const char *, uint64_t *, int);
int umad_get_ca(const char *, struct ca *), umad_release_ca(struct ca *);
int umad_get_port(const char *, int, struct port *), umad_release_port(struct port *);
int umad_get_issm_path(const char *, int, char *, int);
struct device_node *umad_get_ca_device_list(void);
int umad_sort_ca_device_list(struct device_node **, size_t);
void umad_free_ca_device_list(struct device_node *);
int umad_get_smi_gsi_pairs(struct pair *, size_t);
int umad_get_smi_gsi_pair_by_ca_name(const char *, uint8_t, struct pair *, unsigned);

int umad_open_port(const char *, int), umad_open_smi_port(const char *, int);
int umad_close_port(int), umad_get_fd(int);
int umad_register(int, int, int, uint8_t, long *);
int umad_register_oui(int, int, uint8_t, uint8_t *, long *);
int umad_register2(int, struct registration *, uint32_t *), umad_unregister(int, int);
int umad_send(int, int, void *, int, int, int), umad_recv(int, void *, int *, int);
int umad_poll(int, int);

size_t umad_size(void);
void *umad_get_mad(void *);
struct address *umad_get_mad_addr(void *);
int umad_status(void *), umad_get_pkey(void *), umad_set_pkey(void *, int);
int umad_set_addr(void *, int, int, int, int), umad_set_grh(void *, void *);
int umad_set_addr_net(void *, uint16_t, uint32_t, int, uint32_t);
void umad_dump(void *), umad_addr_dump(struct address *);

const char *umad_class_str(uint8_t), *umad_method_str(uint8_t, uint8_t);
const char *umad_attribute_str(uint8_t, uint16_t);
const char *umad_common_mad_status_str(uint16_t), *umad_sa_mad_status_str(uint16_t);
