/* What the guest's programs share. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                     \
    do {                                                                       \
        if (!(condition)) {                                                    \
            printf("line %d: failed: %s (%m)\n", __LINE__, #condition);        \
            exit(1);                                                           \
        }                                                                      \
    } while (0)

/* Byte `at` of every request. A reply is its complement. The host has the same function. */
static inline uint8_t pattern(size_t at)
{
    return (uint8_t)(at * 31 + at / 251 + 7);
}

static inline void fill_request(uint8_t *data, size_t size)
{
    for (size_t at = 0; at < size; at++)
        data[at] = pattern(at);
}

static inline void check_reply(const uint8_t *data, size_t size)
{
    for (size_t at = 0; at < size; at++)
        REQUIRE((data[at] ^ pattern(at)) == 0xff);
    printf("%zu bytes intact\n", size);
}
