#include "harness/run/checkout_edit.h"

#include "base/files.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

static const struct checkout_edit second_line[] = { { "data.yml", 2, "ours" } };

static char *content(const char *name)
{
    struct buf text = { 0 };
    struct error err;
    cr_assert(file_read(scratch_path(name), CONFIG_SIZE_LIMIT, &text, &err), "%s", err.message);
    return buf_take(&text);
}

static struct checkout_hold apply(const struct checkout_edit *edits, size_t count)
{
    struct checkout_hold hold;
    struct error err;
    cr_assert(checkout_edits_apply(scratch_path("."), edits, count, &hold, &err), "%s", err.message);
    return hold;
}

static void undo(struct checkout_hold *hold)
{
    struct error err;
    cr_assert(checkout_edits_undo(hold, &err), "%s", err.message);
}

Test(checkout_edit, gives_back_the_same_bytes)
{
    scratch_file("data.yml", "a\r\n\xff\r\nlast");
    const struct checkout_edit edits[] = {
        { "data.yml", 2, "two" }, { "data.yml", 3, "three" }, { "data.yml", 9, "past" }, { "absent", 1, "x" }
    };
    struct checkout_hold hold = apply(edits, 4);
    expect_owned(content("data.yml"), "a\r\ntwo\nthree");
    undo(&hold);
    expect_owned(content("data.yml"), "a\r\n\xff\r\nlast");
    cr_expect(!path_exists(scratch_path("absent")));
}

Test(checkout_edit, two_runs_of_one_process_share_equal_edits_only)
{
    scratch_file("data.yml", "a\nb\n");
    struct checkout_hold first = apply(second_line, 1);
    struct checkout_hold second = apply(second_line, 1);
    struct checkout_hold third;
    struct error err;
    const struct checkout_edit other[] = { { "data.yml", 2, "other" } };
    cr_expect(!checkout_edits_apply(scratch_path("."), other, 1, &third, &err));
    expect_contains(err.message, "different edits");
    undo(&first);
    expect_owned(content("data.yml"), "a\nours\n");
    undo(&second);
    expect_owned(content("data.yml"), "a\nb\n");
}

Test(checkout_edit, a_run_without_edits_leaves_a_living_runs_alone)
{
    scratch_file("data.yml", "a\nb\n");
    struct checkout_hold hold = apply(second_line, 1);
    struct checkout_hold none = apply(NULL, 0);
    undo(&none);
    expect_owned(content("data.yml"), "a\nours\n");
    undo(&hold);
}

Test(checkout_edit, a_line_that_the_user_changed_stays)
{
    scratch_file("data.yml", "a\nb\n");
    struct checkout_hold hold = apply(second_line, 1);
    scratch_file("data.yml", "a\nmine\n");
    undo(&hold);
    expect_owned(content("data.yml"), "a\nmine\n");
}

Test(checkout_edit, a_damaged_journal_is_reported_and_kept)
{
    scratch_file(".benchmark_train.journal", "data.yml\n2\n");
    struct checkout_hold hold;
    struct error err;
    cr_expect(!checkout_edits_apply(scratch_path("."), NULL, 0, &hold, &err));
    expect_contains(err.message, "is damaged");
    cr_expect(path_exists(scratch_path(".benchmark_train.journal")));
}
