/* Kubeconfigs and service accounts. */
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "kube/script.h"

#define CONTEXT "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n"

static void remove_path(void *path)
{
    assert_int_equal(remove(path), 0);
}

/* Both last as long as the arena. */
static const char *make_folder(struct arena *arena)
{
    char *path = mkdtemp(arena_strdup(arena, "/tmp/tenon-config-XXXXXX"));

    arena_defer(arena, remove_path, path);
    return path;
}

static const char *write_file(struct arena *arena, const char *folder, const char *name,
                              const char *text)
{
    char *path = arena_printf(arena, "%s/%s", folder, name);

    if (access(path, F_OK) != 0)
        arena_defer(arena, remove_path, path);

    FILE *file = fopen(path, "w");

    fputs(text, file);
    fclose(file);
    return path;
}

static void the_first_file_wins_and_paths_are_relative_to_their_file(void **state)
{
    SCOPED_ARENA(arena);
    const char *one = make_folder(&arena);
    const char *two = make_folder(&arena);
    const char *first = write_file(
        &arena, one, "config",
        CONTEXT "users: [{name: u, user: {as: me, as-groups: [g], exec: {command: bin/login, args: "
                "[a], apiVersion: client.authentication.k8s.io/v1, provideClusterInfo: true}}}]");
    const char *second = write_file(
        &arena, two, "config",
        "current-context: other\nusers: [{name: u, user: {token: t}}]\nclusters: [{name: c, "
        "cluster: {server: 'https://api.test/', certificate-authority: ca}}]");
    struct kube_config_sources sources = {
        .path_list = arena_printf(&arena, "%s/none::%s:%s", one, first, second)};
    struct error err;

    write_file(&arena, two, "ca", "PEM");

    struct kube_config *config = kube_config_load(&sources, &err);

    assert_ok(config, &err);
    assert_string_equal(config->server, "https://api.test");
    assert_string_equal(config->connection.ca_pem, "PEM");
    assert_null(config->token);
    assert_string_equal(config->exec->arguments[0], arena_printf(&arena, "%s/bin/login", one));
    assert_contains(config->exec->environment[0], "\"certificate-authority-data\":\"UEVN\"");
    assert_string_equal(config->headers[1], "Impersonate-Group: g");
    kube_config_free(config);
}

static void what_cannot_be_honoured_is_refused_by_name(void **state)
{
    static const char *const CASES[][3] = {
        {"", "auth-provider: {name: oidc}", "user \"u\": auth-provider is not supported"},
        {"", "username: a", "username"},
        {"", "exec: {command: sh}", "exec is not allowed"},
        {"", "tokenFile: token", "tokenFile is not allowed"},
        {"", "client-key-data: UEVN", "go together"},
        {"", "as-groups: [g]", "need as"},
        {"certificate-authority-data: 'U=VN'", "", "certificate-authority-data: not valid base64"},
        {"insecure-skip-tls-verify: 'no'", "", "insecure-skip-tls-verify cannot be a string"},
        {"insecure-skip-tls-verify: true, certificate-authority-data: UEVN", "", "contradicts"},
        {"proxy-url: 'ftp://proxy.test'", "", "cluster \"c\": proxy-url"},
    };

    for (size_t i = 0; i < LENGTH(CASES); i++) {
        AUTO_FREE char *text = xprintf(CONTEXT "clusters: [{name: c, cluster: {server: api.test, "
                                               "%s}}]\nusers: [{name: u, user: {%s}}]",
                                       CASES[i][0], CASES[i][1]);
        struct error err;

        assert_null(kube_config_parse(text, strlen(text), NULL, &err));
        assert_contains(err.text, CASES[i][2]);
    }
}

static void expect_bearer(struct script *script, const char *header)
{
    struct operation *call = kube_call(
        script->cluster, &(struct kube_request){KUBE_LIST, &KUBE_NODES}, script_note_reply, script);

    assert_string_equal(fake_header(script_expect(script, "GET"), "Authorization"), header);
    operation_free(call);
}

static void a_service_account_token_rotates(void **state)
{
    SCOPED_ARENA(arena);
    struct script *script = *state;
    const char *folder = make_folder(&arena);
    struct kube_config_sources sources = {
        .service_host = "::1", .service_port = "443", .service_account_dir = folder};
    struct error err;

    write_file(&arena, folder, "token", "old\n");
    write_file(&arena, folder, "ca.crt", "PEM");
    write_file(&arena, folder, "namespace", "system");

    struct kube_config *config = kube_config_load(&sources, &err);

    assert_ok(config, &err);
    assert_string_equal(config->server, "https://[::1]:443");
    assert_string_equal(config->namespace, "system");
    script_connect(script, config, (struct kube_cluster_options){0});
    expect_bearer(script, "Bearer old");
    write_file(&arena, folder, "token", "");
    fake_platform_run(script->fake, MINUTE_MS);
    expect_bearer(script, "Bearer old");
    write_file(&arena, folder, "token", "new");
    fake_platform_run(script->fake, MINUTE_MS);
    expect_bearer(script, "Bearer new");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(the_first_file_wins_and_paths_are_relative_to_their_file),
        SCRIPTED_TEST(what_cannot_be_honoured_is_refused_by_name),
        SCRIPTED_TEST(a_service_account_token_rotates),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
