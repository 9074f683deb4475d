/* Host files, credentials, and what the harness leaves for its later self: a stamp, a journal, a mark. */
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "harness/plan/common/host_list.h"
#include "harness/run/checkout_edit.h"
#include "harness/run/resume.h"
#include "prepare/stamp.h"
#include "publish/upload/credentials.h"
#include "tests/fuzz/fuzz.h"

static void read_users_files(const uint8_t *data, size_t size)
{
    struct error err = { "" };
    const char *path = as_file("./input", data, size);
    struct strlist hosts = { 0 };
    accepted(host_list_read(path, &hosts, &err), &err);
    strlist_free(&hosts);
    struct credentials credentials = { 0 };
    accepted(credentials_read_file(&credentials, path, &err), &err);
    struct buf masked = { 0 };
    secrets_add_masked(&masked, (const char *)data, size);
    buf_free(&masked);
    credentials_free(&credentials);
}

static void read_mark(const uint8_t *data, size_t size)
{
    static char *path;
    struct error err = { "" };
    struct session_mark mark;
    if (!path) {
        struct strlist marks = { 0 };
        bool made = resume_mark(".", "key", false, &mark, &err) && folder_list(".sessions", &marks, &err);
        require_no(made ? NULL : err.message);
        path = path_join(".sessions", marks.items[0]);
        strlist_free(&marks);
    }
    as_file(path, data, size);
    accepted(resume_mark(".", "key", true, &mark, &err), &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A journal names files to write, which have to stay in our folder. */
    if (memchr(data, '/', size))
        return -1;
    struct error err = { "" };
    read_users_files(data, size);
    read_mark(data, size);
    as_file(STAMP_NAME, data, size);
    accepted(stamp_check(".", &err), &err);

    static const char edited[] = "one\ntwo\n";
    as_file("edited", edited, strlen(edited));
    as_file(".benchmark_train.journal", data, size);
    accepted(checkout_edits_undo_leftovers(".", &err), &err);
    return 0;
}
