/* The kinds of upload target. Each is one file in this folder and one line here. */
#include <string.h>

#include "base/text.h"
#include "publish/upload/target.h"

/* TARGET(x) stands for a `const struct upload_target x_target` whose name is "x". */
/* clang-format off */
#define EACH_TARGET(TARGET) \
    TARGET(json) \
    TARGET(pushgateway) \
    TARGET(influxdb) \
    TARGET(mlflow) \
    TARGET(s3)
/* clang-format on */

#define DECLARE(name) extern const struct upload_target name##_target;
#define ADDRESS(name) &name##_target,
#define NAME(name) #name,
#define LISTED(name) #name ", "

EACH_TARGET(DECLARE)

static const struct upload_target *const targets[] = { EACH_TARGET(ADDRESS) NULL };
static const char *const names[] = { EACH_TARGET(NAME) NULL };

const struct option_row upload_target_rows[] = {
    { "target", OPTION_TEXT, offsetof(struct upload_options, target), "NAME",
      EACH_TARGET(LISTED) "for a URL whose scheme does not name it" },
    { 0 },
};

const struct upload_target *upload_target_named(const char *name, struct error *err)
{
    int found = text_index(name, names);
    if (found < 0)
        error_set(err, "'%s' is not an upload target; %s", name, text_hint(name, names).text);
    return found < 0 ? NULL : targets[found];
}

const struct upload_target *upload_target_of_path(const char *path)
{
    const struct upload_target *const *target = targets;
    while (*target && !((*target)->own_path && strstr(path, (*target)->own_path)))
        target++;
    return *target;
}
