#include "tests/support/unit.h"

#include "agent/abi/recording.h"

/* The usual check value of CRC-32C, and the examples of the iSCSI standard. */
TEST(the_checksum_is_crc32c)
{
    uint8_t bytes[32] = {0};
    assert_int_equal(sw_checksum(0, "", 0), 0);
    assert_int_equal(sw_checksum(0, "123456789", 9), 0xe3069283);
    assert_int_equal(sw_checksum(0, bytes, sizeof bytes), 0x8a9136aa);
    memset(bytes, 0xff, sizeof bytes);
    assert_int_equal(sw_checksum(0, bytes, sizeof bytes), 0x62a8ab43);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)i;
    assert_int_equal(sw_checksum(0, bytes, sizeof bytes), 0x46dd794e);
}

TEST(the_checksum_can_go_on_from_any_byte)
{
    uint8_t bytes[100];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)pick(&seed, 256);
    for (size_t split = 0; split <= sizeof bytes; split++)
        assert_int_equal(sw_checksum(sw_checksum(0, bytes, split), bytes + split, sizeof bytes - split),
                         sw_checksum(0, bytes, sizeof bytes));
}

static void assert_round_trip(uint64_t value, size_t length)
{
    uint8_t bytes[SW_VARINT_MAX];
    uint64_t back = 0;
    assert_int_equal(sw_varint_put(bytes, value), length);
    assert_int_equal(sw_varint_get(bytes, length - 1, &back), 0);
    assert_int_equal(sw_varint_get(bytes, length, &back), length);
    assert_int_equal(back, value);
}

TEST(varints_of_every_width_come_back)
{
    assert_round_trip(0, 1);
    for (unsigned bit = 0; bit < 64; bit++) {
        assert_round_trip(1ULL << bit, bit / 7 + 1);
        assert_round_trip(UINT64_MAX >> (63 - bit), bit / 7 + 1);
    }
}

TEST(a_varint_is_leb128_of_bounded_length)
{
    uint8_t bytes[SW_VARINT_MAX + 1] = {0};
    assert_int_equal(sw_varint_put(bytes, 300), 2);
    assert_memory_equal(bytes, "\xac\x02", 2);
    memset(bytes, 0x80, SW_VARINT_MAX);
    uint64_t value;
    assert_int_equal(sw_varint_get(bytes, sizeof bytes, &value), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_is_crc32c),
        cmocka_unit_test(the_checksum_can_go_on_from_any_byte),
        cmocka_unit_test(varints_of_every_width_come_back),
        cmocka_unit_test(a_varint_is_leb128_of_bounded_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
