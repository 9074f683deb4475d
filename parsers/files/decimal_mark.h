/* Numbers as spreadsheets save them in different countries: 1,234.5 or 1.234,5 or 1 234,5 or 1'234.5. */
#pragma once

#include "base/buffer.h"

/* What a number shows of its file's decimal mark. */
enum decimal_mark {
    DECIMAL_UNSHOWN, /* it has no mark, or is no number */
    DECIMAL_POINT,
    DECIMAL_COMMA,
    DECIMAL_POINT_OR_NONE, /* 1.234 */
    DECIMAL_COMMA_OR_NONE, /* 1,234 */
};

/* Puts the number into `plain`, with a decimal point and no groups, and anything else as it is. `usual` is
 * the file's mark, which settles the two doubtful forms. */
enum decimal_mark decimal_respell(const char *text, enum decimal_mark usual, struct buf *plain);
