#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/words.h"
#include "tests/support/expect.h"

/* The places where a secret may stand, at the @. */
static const char *const settings[] = {
    "--token @",
    "--hf_token=@",
    "--password '@'",
    "--wandb-api-key \"@\"",
    "--secret \\\n  @",
    "--use_auth_token @",
    "HF_TOKEN=@",
    "PGPASSWORD=@",
    "export AWS_SECRET_ACCESS_KEY=\"@\";",
    "WANDB_KEY=@",
    "GITHUB_TOKEN_CI=@",
    "DB_PASS=@",
    "logger.wandb.api_key=@",
    "+hub.authToken=@",
    "api_key: @",
    "password = '@'",
    "os.environ[\"HF_TOKEN\"] = \"@\"",
    "{\"apiKey\":\"@\",\"n\":1}",
    "{'client_secret': '@'}",
    "\"{\\\"token\\\": \\\"@\\\"}\"",
    "Namespace(lr=1, token='@')",
    "Command '['train.py', '--password', '@']' returned",
    "\033[33mapi_key\033[0m=\033[32m'@'\033[0m",
    "-H 'Authorization: Bearer @'",
    "{'Authorization': 'Basic @'}",
    "X-Api-Key: @",
    "Cookie: a=1; session=@",
    "Bearer @",
    "https://bob:@@host/x",
    "s3://id:a/@@bucket/x",
    "https://@@host/r.git",
    "url: /x?a=1&X-Amz-Signature=@&b=2",
    "https://a.invalid/x?sv=1&sig=@",
    "curl -u bob:@",
    "wandb login @",
    "GITHUB_PAT=@",
    "--ak @",
    "--pw @",
    "API_KEYS=@",
    "Authorization: ApiKey @",
    "auth=('bob', '@')",
    "password => '@'",
    "<password>@</password>",
    "https:\\/\\/bob:@@host",
    "https://chat.invalid/api/webhooks/17/@",
    "sshpass -p @ ssh h",
    "docker login -u bob -p @ registry",
    "ValueError: API key '@' is not valid",
    "Invalid token @",
    "hf_token ............ @",
    "hf_@aaaaaaaaaaaaaaaaaaaa",
    "ghp_@aaaaaaaaaaaaaaaaaaaa",
    "sk-proj-@aaaaaaaa",
    "eyJhbGciOiJub25lIn0.eyJ@.abc",
    "-----BEGIN PRIVATE KEY-----\nabc\n@\n-----END PRIVATE KEY-----",
};

static const char *const ordinary[] = {
    "--max_tokens 512",
    "--max-tokens=512",
    "--tokenizer gpt2",
    "--tokenizer_name=BertTokenizerFast",
    "1234.5 tokens/s",
    "tokens_per_step: 4096",
    "12.5 ms/token",
    "ms_per_token=12",
    "time to first token: 0.31s",
    "token: 17",
    "--convergence_key loss:",
    "\"convergence_key\": \"loss:\"",
    "pad_token=[PAD]",
    "--eos_token '</s>'",
    "--pad_token pad",
    "'bos_token': '<s>'",
    "pad_token_id=50256",
    "use_cls_token=True",
    "--use_auth_token --fp16",
    "--token_dropout 0.1",
    "--text_key input_ids",
    "KeyError: 'input_ids'",
    "--token_file /run/secrets/hf",
    "PWD=/home/Ann2024Projects/x",
    "commit 3fa9c1d07be44a1c8d2e5f60718293a4b5c6d7e8",
    "run_id=9f86d081884c7d659a2feaa0c55ad015",
    "GPU-8f6e1c2a-77b0-4c1d-9e3f-0a1b2c3d4e5f",
    "git@github.com:org/r.git",
    "ssh://git@host:22/r",
    "https://host:8443/a@b?page=2",
    "tcp://10.0.0.1:29500",
    "--user 1000:1000",
    "python -u train.py",
    "forward pass: 12 ms",
    "--ir_pass=fuse",
    "signal 9",
    "--model_key MobileNetV2Large",
    "--prompt_token 128",
    "latency per token: 35ms",
    "--pass forward",
    "NUM_PASS=5",
    "mkdir -p out && ssh -p 2222 h",
    "task-specific-fine-tuning-of-models",
    "sk-learn-compatible-estimators",
    "--token $HF_TOKEN",
    "api_key=${oc.env:KEY}",
    "token=None",
    "login(token=args.token)",
    "token = tokenizer.decode(ids)",
    "bad token: it has expired",
    "File \"/lib/token.py\", line 12",
    "TOKEN= python",
    "模型 caf\xe9",
};

static char *random_secret(struct random *random)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    struct buf secret = { 0 };
    for (uint64_t left = 12 + random_below(random, 40); left; left--)
        buf_add_char(&secret, letters[random_below(random, sizeof letters - 1)]);
    buf_add_text(&secret, "7q");
    return buf_take(&secret);
}

static char *ordinary_text(struct random *random)
{
    struct buf text = { 0 };
    for (uint64_t left = random_below(random, 6); left; left--) {
        buf_add_text(&text, ordinary[random_below(random, COUNT_OF(ordinary))]);
        buf_add_char(&text, " \n"[random_below(random, 2)]);
    }
    return buf_take(&text);
}

/* A setting's first @ is the secret's place. */
static char *plant(const char *setting, const char *secret)
{
    const char *place = strchr(setting, '@');
    return xformat("%.*s%s%s", (int)(place - setting), setting, secret, place + 1);
}

static bool shows_part_of(const char *text, const char *secret)
{
    enum { PART = 8 };
    for (size_t at = 0; at + PART <= strlen(secret); at++)
        if (memmem(text, strlen(text), secret + at, PART))
            return true;
    return false;
}

static char *masked_command(const char *command)
{
    struct strlist words = { 0 };
    struct error err;
    cr_assert(words_split(command, &words, &err));
    struct strlist masked = secrets_masked_words(&words);
    char *joined = strlist_join(&masked, "|");
    strlist_free(&words);
    strlist_free(&masked);
    return joined;
}

Test(secrets, a_planted_secret_goes_and_the_text_around_it_stays)
{
    struct random random = { 1 };
    for (size_t trial = 0; trial < 50 * COUNT_OF(settings); trial++) {
        char *secret = random_secret(&random), *before = ordinary_text(&random),
             *after = ordinary_text(&random);
        char *planted = plant(settings[trial % COUNT_OF(settings)], secret);
        char *text = xformat("%s%s\n%s", before, planted, after), *masked = secrets_masked(text);
        cr_assert_not(shows_part_of(masked, secret), "%s", masked);
        cr_assert(text_starts_with(masked, before) && text_ends_with(masked, after), "%s\n\n%s", text,
                  masked);
        expect_owned(secrets_masked(masked), masked);
        char *owned[] = { secret, before, after, planted, text, masked };
        for (size_t i = 0; i < COUNT_OF(owned); i++)
            free(owned[i]);
    }
}

Test(secrets, no_text_before_a_setting_hides_its_secret)
{
    const char *secret = "ePudtV2wHdJuQiu2WjU7NgJdLgH67q";
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        char *planted = plant(settings[i], secret);
        for (size_t k = 0; k < 2 * COUNT_OF(ordinary); k++) {
            char *text = xformat("%s%c%s\n", ordinary[k / 2], " \n"[k % 2], planted),
                 *masked = secrets_masked(text);
            cr_expect_not(shows_part_of(masked, secret), "%s", masked);
            free(text);
            free(masked);
        }
        free(planted);
    }
}

Test(secrets, ordinary_text_is_unchanged)
{
    struct random random = { 2 };
    for (size_t i = 0; i < COUNT_OF(ordinary); i++)
        expect_owned(secrets_masked(ordinary[i]), ordinary[i]);
    for (int trial = 0; trial < 2000; trial++) {
        char *text = ordinary_text(&random), *masked = secrets_masked(text);
        cr_assert_str_eq(masked, text);
        free(masked);
        free(text);
    }
}

Test(secrets, a_value_fills_its_word_but_not_a_script)
{
    expect_owned(masked_command("t --password 'a b,c' --secret='d e' --lr 1 HUB.TOKEN f"),
                 "t|--password|***|--secret=***|--lr|1|HUB.TOKEN|***");
    expect_owned(masked_command("sh -c 'TOKEN=abc exec t --password \"a b\" && ls'"),
                 "sh|-c|TOKEN=*** exec t --password \"***\" && ls");
    expect_owned(masked_command("sshpass -p abc ssh -p 22 h t --pass hunter2 --auth bob:pw"),
                 "sshpass|-p|***|ssh|-p|22|h|t|--pass|***|--auth|***");
    expect_owned(masked_command("ssh h 'TOKEN=abc python t.py'"), "ssh|h|TOKEN=*** python t.py");
    expect_owned(masked_command("t --max_tokens 512 --token -v --tokenizer gpt2"),
                 "t|--max_tokens|512|--token|-v|--tokenizer|gpt2");
}

Test(secrets, a_learned_value_goes_in_any_spelling_and_where_it_was_cut)
{
    setenv("MADE_UP_TOKEN", "Inherited0Value", true);
    secrets_learn(&(struct strlist){
        (char *[]){ "--password", "p/w \"d+MadeUp12345", "sh", "-c", "t --token Scripted1" }, 5 });
    expect_owned(
        secrets_masked("xInherited0Valuex Scripted1 p%2Fw%20%22d%2BMadeUp12345 p/w \\\"d+MadeUp12345"),
        "x***x *** *** ***");
    expect_owned(secrets_masked("Inherited0V ... Inherited0Va"), "*** ... ***");
}

Test(secrets, a_short_or_common_value_does_not_blank_other_text)
{
    secrets_learn(
        &(struct strlist){ (char *[]){ "TOKEN=1", "SECRET=1024", "PASSWORD=train", "API_KEY=true" }, 4 });
    expect_owned(secrets_masked("step 1 of 1024: training is true for reference_train; bad login train"),
                 "step 1 of 1024: training is true for reference_train; bad login ***");
}

Test(secrets, a_record_teaches_its_secrets_and_keeps_its_names)
{
    cJSON *record = cJSON_Parse("{\"name\": \"resnet\", \"failure\": {\"text\": \"no resnet\"}, \"command\": "
                                "[\"t\", \"--password\", \"resnet\"],"
                                " \"settings\": {\"hub_token\": \"x\"}, \"convergence_key\": \"loss:\"}");
    struct buf text = { 0 };
    json_write(&text, secrets_mask_json(record));
    expect_owned(buf_take(&text), "{\"name\": \"resnet\", \"failure\": {\"text\": \"no ***\"}, \"command\": "
                                  "[\"t\", \"--password\", \"***\"],"
                                  " \"settings\": {\"hub_token\": \"***\"}, \"convergence_key\": \"loss:\"}");
    cJSON_Delete(record);
}

Test(secrets, a_key_that_the_user_chose_spares_no_value)
{
    cJSON *record =
        cJSON_Parse("{\"matrix\": {\"source\": \"https://ann:hunter22@host/a\", \"type\": \"gpu\"},"
                    " \"environment\": {\"settings\": {\"name\": \"--password hunter22\"}}}");
    secrets_mask_json(record);
    cr_expect_str_eq(json_text(record, "matrix.source"), "https://ann:***@host/a");
    cr_expect_str_eq(json_text(record, "matrix.type"), "gpu");
    cr_expect_str_eq(json_text(record, "environment.settings.name"), "--password ***");
    cJSON_Delete(record);
}
