#include "base/files.h"
#include "base/memory.h"
#include "base/yaml_tree.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

static struct error err;
static struct yaml_tree *tree;
static struct buf text;

static void release(void)
{
    yaml_tree_free(tree);
    buf_free(&text);
}

TestSuite(yaml, .fini = release);

/* NULL if the text is refused. */
static const struct node *parse(const char *yaml)
{
    yaml_tree_free(tree);
    tree = yaml_tree_parse("f.yaml", yaml, strlen(yaml), &err);
    return tree ? yaml_tree_root(tree) : NULL;
}

static void expect_refusal(const char *yaml, const char *message)
{
    cr_assert_null(parse(yaml), "accepted: %.80s", yaml);
    expect_contains(err.message, message);
}

static void repeat(const char *piece, size_t times)
{
    while (times--)
        buf_add_text(&text, piece);
}

Test(yaml, nodes_know_their_lines_and_nulls)
{
    const struct node *root = parse("a: 1\nb:\n  - x\n  - y\nc: ~\nd: 'null'\n");
    cr_expect_eq(node_get(root, "b")->items[1]->line, 4);
    cr_expect_null(node_get(root, "c"));
    cr_expect_str_eq(node_get(root, "d")->text, "null");
    cr_expect_eq(parse("# nothing\n")->kind, NODE_NULL);
    cr_expect_eq(parse("---\na: 1\n---\n")->kind, NODE_MAP);
}

Test(yaml, own_keys_win_over_merged_ones_and_earlier_merges_over_later)
{
    const struct node *map =
        node_get(parse("p: &p {a: 1, b: 1}\nq: &q {b: 2, c: 2}\nr: {<<: [*p, *q], a: 3}"), "r");
    cr_expect_eq(map->count, 3);
    cr_expect_str_eq(node_get(map, "a")->text, "3");
    cr_expect_str_eq(node_get(map, "b")->text, "1");
    cr_expect_str_eq(node_get(map, "c")->text, "2");
}

Test(yaml, refusals_name_the_line_and_the_cause)
{
    expect_refusal("a: 1\nb: 2\na: 3\n", "f.yaml:3: the key 'a' is already on line 1");
    expect_refusal("a: 1\n---\nb: 2\n", "f.yaml:3: a second document");
    expect_refusal("a: &a [*a]\n", "f.yaml:1: the alias *a has no anchor");
    expect_refusal("a: 1\nb: {{x}}\n", "f.yaml:2: a key must be plain text");
    expect_refusal("a: \"x\\0y\"\n", "f.yaml:1: a value holds a NUL");
    expect_refusal("<<: 1\n", "f.yaml:1: '<<' takes a map");
    expect_refusal("a:\n\tb: 1\n", "f.yaml:2: not valid YAML");
    expect_refusal("a: 1\nb: 2\nc: \xFF\n", "f.yaml:3: not valid YAML");
}

Test(yaml, a_refusal_names_what_only_looks_like_a_space)
{
    expect_refusal("a:\n  \tb: 1\n", "indent with spaces, not tabs");
    expect_refusal("a:\u00A01\nb: 2\n", "no-break space");
    expect_refusal("a: 1\nb:\u00A02\nc: 3\n", "no-break space");
    cr_assert_null(parse("a: [1,\t2\n"));
    cr_expect_null(strstr(err.message, "tabs"));
}

static const char *nested_lists(const char *before, size_t levels, const char *inside)
{
    buf_add_text(&text, before);
    repeat("[", levels);
    buf_add_text(&text, inside);
    repeat("]", levels);
    return text.data;
}

Test(yaml, depth_limit)
{
    cr_expect_not_null(parse(nested_lists("", YAML_DEPTH_LIMIT, "x")));
    buf_free(&text);
    expect_refusal(nested_lists("", YAML_DEPTH_LIMIT + 1, "x"), "deeper than the limit of 64 levels");
    buf_free(&text);
    expect_refusal(nested_lists("", 1000000, ""), "deeper than the limit of 64 levels");
}

Test(yaml, depth_limit_counts_through_aliases)
{
    nested_lists("a: &a ", 32, "x");
    cr_expect_not_null(parse(nested_lists("\nb: ", 31, "*a")));
    expect_refusal(nested_lists("\nc: ", 32, "*a"), "f.yaml:3: deeper than the limit");
}

Test(yaml, node_limit_counts_through_aliases)
{
    /* The outer list, and 999 lists of 1,001 nodes each. */
    buf_add_text(&text, "- &a [");
    repeat("x,", 1000);
    buf_add_text(&text, "]\n");
    repeat("- *a\n", 998);
    cr_expect_not_null(parse(text.data));
    buf_add_text(&text, "- x\n");
    expect_refusal(text.data, "f.yaml:1000: more than the limit of 1,000,000 nodes");
}

Test(yaml, size_limit)
{
    buf_printf(&text, "a: 1\n#%*s", CONFIG_SIZE_LIMIT - 6, "");
    tree = yaml_tree_load(scratch_file("full.yaml", text.data), &err);
    cr_expect_not_null(tree);
    buf_add_char(&text, ' ');
    cr_expect_null(yaml_tree_load(scratch_file("over.yaml", text.data), &err));
    expect_contains(err.message, "over.yaml: larger than the limit of 4 MiB");
}

Test(yaml, refuses_a_file_that_is_not_utf8_with_its_line)
{
    cr_expect_null(yaml_tree_load(scratch_file("gbk.yaml", "a: 中\r\nname: \xD6\xD0\xCE\xC4\r\n"), &err));
    expect_contains(err.message, "gbk.yaml:2: ");
    expect_contains(err.message, "it must be text in UTF-8");
}

Test(yaml, checks_keys)
{
    static const char *const allowed[] = { "name", "steps", NULL };
    static const char *const required[] = { "name", NULL };
    cr_expect(node_check_keys(parse("name: a"), allowed, required, &err));
    cr_expect_not(node_check_keys(parse("name: a\nstpes: 1"), allowed, required, &err));
    cr_expect_str_eq(err.message, "f.yaml:2: unknown key 'stpes'; did you mean 'steps'?");
    cr_expect_not(node_check_keys(parse("steps: 1"), allowed, required, &err));
    cr_expect_str_eq(err.message, "f.yaml:1: the key 'name' is missing");
    cr_expect_not(node_check_keys(parse("[name]"), allowed, NULL, &err));
}

Test(yaml, typed_reads)
{
    static const char *const devices[] = { "cpu", "gpu", NULL };
    const struct node *root = parse("n: 5\nt: 2m\nb: yes\nd: gpu\nl: [a, b]\n");
    long number = 7;
    double real = 0;
    bool truth = false;
    int choice = 0;
    struct strlist strings = { 0 };
    const struct node *nested;
    cr_expect(node_read_long(root, "absent", 1, 9, &number, &err) && number == 7);
    cr_expect(node_read_long(root, "n", 5, 5, &number, &err) && number == 5);
    cr_expect(node_read_seconds(root, "t", &real, &err) && real == 120);
    cr_expect(node_read_bool(root, "b", &truth, &err) && truth);
    cr_expect(node_read_choice(root, "d", devices, &choice, &err) && choice == 1);
    cr_expect(node_read_nested(root, "absent", NODE_LIST, &nested, &err) && nested->count == 0);
    cr_expect(node_read_strings(root, "l", &strings, &err) && node_read_strings(root, "d", &strings, &err));
    expect_owned(strlist_join(&strings, " "), "a b gpu");
    strlist_free(&strings);
}

Test(yaml, a_value_of_the_wrong_form_is_named)
{
    const struct node *root = parse("n: 5\nl: [a]\nw: many\n");
    long number;
    double real;
    const char *word;
    cr_expect_not(node_read_long(root, "n", 1, 4, &number, &err));
    cr_expect_str_eq(err.message, "f.yaml:1: 'n' must be at most 4, not 5");
    cr_expect_not(node_read_text(root, "l", &word, &err));
    cr_expect_str_eq(err.message, "f.yaml:2: 'l' must be text, not a list");
    cr_expect_not(node_read_double(root, "w", &real, &err));
    cr_expect_str_eq(err.message, "f.yaml:3: 'w' must be a number, not 'many'");
}
