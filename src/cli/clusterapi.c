/* `tenon clusterapi`: wires Cluster API's controllers to the operating system. */
#include "control/clusterapi/clusterapi.h"

#include "base/text.h"
#include "cli/command.h"
#include "cli/daemon.h"
#include "control/clusterapi/machine_keys.h"

struct options {
    const char *namespace;
    const char *watch_filter;
    struct flag_list synced_labels;
    struct flag_list synced_annotations;
    bool shadow;
    const char *election_name;
    const char *election_namespace;
    struct daemon_options daemon;
};

#define MEMBER(name) offsetof(struct options, name)

static const struct flag flags[] = {
    {"namespace", FLAG_STRING, MEMBER(namespace),
     "Serve only the objects in this namespace. Without it: all.", .value_name = "NAME"},
    {"watch-filter", FLAG_STRING, MEMBER(watch_filter),
     "Serve only the objects whose label cluster.x-k8s.io/watch-filter has this value.",
     .value_name = "VALUE"},
    {"additional-sync-machine-labels", FLAG_LIST, MEMBER(synced_labels),
     "Also copy a Machine's labels to its Node if their keys match one of these expressions.",
     .value_name = "REGEX,..."},
    {"additional-sync-machine-annotations", FLAG_LIST, MEMBER(synced_annotations),
     "The same for annotations.", .value_name = "REGEX,..."},
    {"shadow", FLAG_BOOL, MEMBER(shadow),
     "Log and count what would be written, and write nothing. It takes no Lease."},
    {"leader-election-name", FLAG_STRING, MEMBER(election_name),
     "The Lease's name: that of Cluster API's own manager, so that only one of them acts.",
     "controller-leader-election-capi", .value_name = "NAME"},
    {"leader-election-namespace", FLAG_STRING, MEMBER(election_namespace),
     "The Lease's namespace: the one that Cluster API is installed in.", "capi-system",
     .value_name = "NAME"},
};

static const struct flag_group group = {"Cluster API", flags, LENGTH(flags)};

static const struct flag_section sections[] = {
    {&group, 0},
    {&daemon_cluster_flags, MEMBER(daemon)},
    {&daemon_monitoring_flags, MEMBER(daemon)},
};

/* In the order in which the members are made. */
struct service {
    struct machine_keys machine_keys;
    struct process process;
    struct kube_cluster *cluster;
    struct daemon_servers servers;
    struct clusterapi *clusterapi;
};

static void service_done(struct service *service)
{
    clusterapi_free(service->clusterapi);
    daemon_servers_done(&service->servers);
    process_done(&service->process);
    machine_keys_done(&service->machine_keys);
}

static bool read_patterns(const char *flag, struct flag_list given, struct key_patterns *out,
                          struct error *err)
{
    SCOPED_ARENA(arena);
    struct flag_list patterns = flag_list_split(given, &arena);

    VEC_EACH(pattern, &patterns)
        if (!key_patterns_add(out, *pattern, err))
            return error_wrap(err, "--additional-sync-machine-%s", flag);
    return true;
}

static bool takes_lease(const struct options *options)
{
    return !options->shadow && !options->daemon.disable_election;
}

static void start(struct service *service, const struct options *options)
{
    SCOPED_ARENA(arena);
    struct process *process = &service->process;
    struct kube_election_options election = {options->election_namespace, options->election_name};

    service->clusterapi = clusterapi_new(&(struct clusterapi_options){
        .cluster = service->cluster,
        .interner = &process->interner,
        .metrics = process->metrics,
        .table = capi_table(),
        .namespace = options->namespace,
        .watch_filter = options->watch_filter,
        .shadow = options->shadow,
        .machine_keys = &service->machine_keys,
        .role = process_role_options(process, takes_lease(options) ? &election : NULL, &arena),
    });
    process_add_role(process, clusterapi_role(service->clusterapi));
}

static bool run(const void *given, struct flag_list operands, struct error *err)
{
    const struct options *options = given;
    const struct daemon_options *daemon = &options->daemon;

    (void)operands;
    if (!daemon_options_check(daemon, err))
        return false;
    if (takes_lease(options) &&
        (text_empty(options->election_name) || text_empty(options->election_namespace)))
        return error_set(
            err, ERROR_USAGE,
            "--leader-election-name and --leader-election-namespace must not be empty");

    CLEANUP(service_done) struct service service = {0};

    if (!read_patterns("labels", options->synced_labels, &service.machine_keys.labels, err) ||
        !read_patterns("annotations", options->synced_annotations,
                       &service.machine_keys.annotations, err))
        return false;
    if (!daemon_init_process(&service.process, daemon, err))
        return false;
    service.cluster = daemon_connect(&service.process, daemon, options->shadow, err);
    if (!service.cluster ||
        !daemon_serve(&service.servers, &service.process, daemon, service.cluster, err))
        return false;
    start(&service, options);
    return process_run(&service.process, err);
}

const struct command clusterapi_command = {
    .name = "clusterapi",
    .summary = "Run Cluster API's core controllers",
    .description = "Reconciles Clusters, Machines, MachineSets, MachineDeployments and\n"
                   "MachineHealthChecks in place of Cluster API's manager, whose Lease it takes.\n"
                   "It refuses the Lease while ClusterClass topologies, MachinePools or\n"
                   "ClusterResourceSets exist.\n",
    .examples = "  tenon clusterapi --shadow --log-format text\n"
                "  tenon clusterapi --namespace fleet\n",
    .flags = {sections, LENGTH(sections)},
    .options_size = sizeof(struct options),
    .run = run,
};
