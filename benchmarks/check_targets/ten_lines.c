#include <isotrace.h>
const size_t isotrace_secret_size = 32;
void isotrace_run(const uint8_t *secret)
{
    uint8_t sum = 0;
    for (int i = 0; i < 32; i++)
        sum |= secret[i] ^ i;
    isotrace_keep(&sum, 1);
}
