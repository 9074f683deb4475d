/* The readers of short texts, as they come from a command line. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/words.h"
#include "harness/plan/common/host_list.h"
#include "harness/plan/common/spec.h"
#include "harness/suite/suite.h"
#include "net/url.h"
#include "publish/upload/address.h"
#include "results/log_name.h"
#include "tests/fuzz/fuzz.h"

static void check_options(const struct strlist *words)
{
    struct error err = { "" };
    struct usage usage = { .groups = suite_option_groups };
    struct suite_options options = suite_defaults;
    struct arguments args;
    accepted(options_parse(&usage, (int)words->count, words->items, &options, &args, &err), &err);
    options_free(&usage, &options, &args);
}

static void check_words(const char *text)
{
    struct error err = { "" };
    struct strlist words = { 0 };
    struct strlist again = { 0 };
    if (accepted(words_split(text, &words, &err), &err) && words.count) {
        char *joined = words_join(&words);
        bool same = words_split(joined, &again, &err) && again.count == words.count;
        for (size_t i = 0; same && i < words.count; i++)
            same = text_equal(words.items[i], again.items[i]);
        require_no(same ? NULL : "quoted words read back differently");
        free(joined);
        check_options(&words);
    }
    strlist_free(&words);
    strlist_free(&again);
}

static void check_spec(const char *text)
{
    struct error err = { "" };
    struct spec spec = { 0 };
    if (!accepted(spec_parse(text, &spec, &err), &err))
        return;
    char *written = spec_format(&spec);
    require_no(spec_parse(written, &spec, &err) ? NULL : err.message);
    require_no(spec_cards_per_machine(&spec) > 0 ? NULL : "a machine has no card");
    free(written);
}

static void check_numbers(const char *text)
{
    bool (*const readers[])(const char *, double *) = { parse_double, parse_seconds, parse_fraction,
                                                        clock_parse_iso };
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        double number;
        if (!readers[i](text, &number))
            continue;
        require_no(isfinite(number) ? NULL : "a number is not finite");
        clock_format_duration(number);
        clock_format_iso(number);
    }
}

static void check_addresses(const char *text)
{
    struct error err = { "" };
    struct address address;
    if (accepted(address_parse(text, &address, &err), &err))
        free(address_base(&address));
    address_free(&address);
    if (url_is_valid(text)) {
        free(url_for_display(text));
        free(url_file_name(text));
    }
    struct strlist hosts = { 0 };
    accepted(host_list_expand(text, &hosts, &err), &err);
    strlist_free(&hosts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    check_words(text);
    check_spec(text);
    check_numbers(text);
    check_addresses(text);
    struct run_labels labels = { 0 };
    log_name_labels(text, &labels);
    run_labels_free(&labels);
    free(text);

    struct buf repaired = { 0 };
    utf8_add_repaired(&repaired, (const char *)data, size);
    require_no(utf8_is_valid(buf_text(&repaired), repaired.length) ? NULL : "repaired text is not UTF-8");
    buf_free(&repaired);
    return 0;
}
