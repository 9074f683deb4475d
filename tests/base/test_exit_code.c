#include <criterion/criterion.h>

#include "base/error.h"
#include "base/memory.h"

Test(exit_code, the_more_urgent_wins_from_either_side)
{
    static const int by_urgency[] = { 130, 2, 1, 3, 4, 0 };
    for (size_t i = 0; i < COUNT_OF(by_urgency); i++) {
        for (size_t j = i; j < COUNT_OF(by_urgency); j++) {
            cr_expect_eq(exit_code_combine(by_urgency[i], by_urgency[j]), by_urgency[i]);
            cr_expect_eq(exit_code_combine(by_urgency[j], by_urgency[i]), by_urgency[i]);
        }
    }
}
