/* The flags of `tenon scheduler`, under kube-scheduler's names and with its defaults. */
#include "cli/scheduler_options.h"

#define MEMBER(name) offsetof(struct scheduler_options, name)
#define SERVING(name) MEMBER(serving.name)
#define MAX_PORT 65535

static const struct flag configuration[] = {
    {"config", FLAG_STRING, MEMBER(config), "A KubeSchedulerConfiguration, in YAML or JSON.",
     .value_name = "FILE"},
    {"write-config-to", FLAG_STRING, MEMBER(write_config_to),
     "Write the configuration as v1, with its defaults, and end.", .value_name = "FILE"},
    {"master", FLAG_STRING, MEMBER(master), "The API server, in place of the kubeconfig's.",
     .value_name = "URL"},
    {"pod-max-in-unschedulable-pods-duration", FLAG_DURATION, MEMBER(max_unschedulable_ms),
     "Try a rejected pod again after this long (at least 1s), even if nothing has changed.", "5m"},
    {"feature-gates", FLAG_LIST, MEMBER(feature_gates),
     "Kubernetes 1.34's gates. Those that affect placement are accepted only at their defaults.",
     .value_name = "NAME=BOOL,..."},
    {"emulated-version", FLAG_LIST, MEMBER(emulated_versions), "Only 1.34 is accepted.",
     .value_name = "VERSION"},
    {"v", FLAG_INT, MEMBER(verbosity), "From 4 on, log debug lines too.", .letter = 'v',
     .max = INT32_MAX},
    {"logging-format", FLAG_CHOICE, MEMBER(logging_format),
     "How lines are written to standard error.", "text", .value_name = "text|json"},
    {"version", FLAG_SWITCH, MEMBER(version), "Print the version, and end."},
};

static const struct flag without_config[] = {
    {"kubeconfig", FLAG_STRING, MEMBER(kubeconfig),
     "The cluster. Without it: $KUBECONFIG, the pod's service account, ~/.kube/config.",
     .value_name = "FILE"},
    {"kube-api-qps", FLAG_STRING, MEMBER(qps),
     "Requests a second to the API server; negative for no limit. Without it: 50.",
     .value_name = "NUMBER"},
    {"kube-api-burst", FLAG_STRING, MEMBER(burst),
     "Requests that may be sent at once. Without it: 100.", .value_name = "N"},
    {"kube-api-content-type", FLAG_STRING, MEMBER(content_type),
     "Only recorded: tenon speaks JSON.", .value_name = "TYPE"},
    {"profiling", FLAG_SWITCH, MEMBER(profiling), "Only recorded: there is no /debug/pprof."},
    {"contention-profiling", FLAG_SWITCH, MEMBER(contention_profiling), "Only recorded."},
};

static const struct flag election[] = {
    {"leader-elect", FLAG_SWITCH, MEMBER(elect),
     "Schedule only while holding the Lease. On unless set to false."},
    {"leader-elect-lease-duration", FLAG_STRING, MEMBER(lease_duration),
     "Take over a Lease that has not changed for this long. Without it: 15s.",
     .value_name = "DURATION"},
    {"leader-elect-renew-deadline", FLAG_STRING, MEMBER(renew_deadline),
     "End after failing to renew for this long. Without it: 10s.", .value_name = "DURATION"},
    {"leader-elect-retry-period", FLAG_STRING, MEMBER(retry_period),
     "The time between attempts. Without it: 2s.", .value_name = "DURATION"},
    {"leader-elect-resource-lock", FLAG_STRING, MEMBER(lock), "Only leases is accepted.",
     .value_name = "leases"},
    {"leader-elect-resource-name", FLAG_STRING, MEMBER(lease_name),
     "The Lease's name. Without it: kube-scheduler.", .value_name = "NAME"},
    {"leader-elect-resource-namespace", FLAG_STRING, MEMBER(lease_namespace),
     "The Lease's namespace. Without it: kube-system.", .value_name = "NAME"},
};

static const struct flag serving[] = {
    {"bind-address", FLAG_STRING, SERVING(bind_address),
     "The address to listen on. Without it: every address.", .value_name = "IP"},
    {"secure-port", FLAG_INT, SERVING(secure_port),
     "Serves health, metrics and /configz over HTTPS. 0 serves nothing.", "10259",
     .value_name = "PORT", .max = MAX_PORT},
    {"permit-port-sharing", FLAG_BOOL, SERVING(permit_port_sharing),
     "Let several processes listen on the port."},
    {"tls-cert-file", FLAG_STRING, SERVING(tls_cert_file),
     "The server's certificate and its chain. Without it: a self-signed one.",
     .value_name = "FILE"},
    {"tls-private-key-file", FLAG_STRING, SERVING(tls_key_file), "That certificate's key.",
     .value_name = "FILE"},
    {"cert-dir", FLAG_STRING, SERVING(cert_dir), "Where a self-signed certificate is kept.",
     .value_name = "FOLDER"},
    {"tls-min-version", FLAG_STRING, SERVING(tls_min_version),
     "The oldest protocol to accept. Without it: VersionTLS12.",
     .value_name = "VersionTLS12|VersionTLS13"},
    {"tls-cipher-suites", FLAG_LIST, SERVING(tls_cipher_suites),
     "The suites to accept, by IANA's names.", .value_name = "NAME,..."},
    {"tls-sni-cert-key", FLAG_STRING, MEMBER(sni_certificate),
     "Refused: there is one certificate for all names.", .value_name = "FILES"},
    {"disabled-metrics", FLAG_LIST, SERVING(disabled_metrics), "Metrics to leave out.",
     .value_name = "NAME,..."},
};

static const struct flag access[] = {
    {"client-ca-file", FLAG_STRING, SERVING(client_ca_file),
     "Trust the client certificates that these authorities sign.", .value_name = "FILE"},
    {"authentication-kubeconfig", FLAG_STRING, SERVING(authentication_kubeconfig),
     "The cluster that reviews tokens. Without it: the pod's service account, if any.",
     .value_name = "FILE"},
    {"authentication-skip-lookup", FLAG_BOOL, SERVING(skip_lookup),
     "Do not read the cluster's own authority for client certificates."},
    {"authentication-tolerate-lookup-failure", FLAG_BOOL, SERVING(tolerate_lookup_failure),
     "Go on if that authority cannot be read.", "true"},
    {"authentication-token-webhook-cache-ttl", FLAG_DURATION, SERVING(token_ttl_ms),
     "Remember a token's review for this long.", "10s"},
    {"authorization-kubeconfig", FLAG_STRING, SERVING(authorization_kubeconfig),
     "The cluster that reviews access. Without it: the pod's service account, if any.",
     .value_name = "FILE"},
    {"authorization-always-allow-paths", FLAG_LIST, SERVING(always_allow_paths),
     "Paths that anyone may read.", "/healthz,/readyz,/livez", .value_name = "PATH,..."},
    {"authorization-webhook-cache-authorized-ttl", FLAG_DURATION, SERVING(authorized_ttl_ms),
     "Remember a permission for this long.", "10s"},
    {"authorization-webhook-cache-unauthorized-ttl", FLAG_DURATION, SERVING(unauthorized_ttl_ms),
     "Remember a refusal for this long.", "10s"},
};

static const struct flag legacy[] = {
    {"algorithm-provider", FLAG_STRING, MEMBER(source.provider),
     "ClusterAutoscalerProvider fills nodes first.",
     .value_name = "DefaultProvider|ClusterAutoscalerProvider"},
    {"policy-config-file", FLAG_STRING, MEMBER(source.policy_file),
     "A Policy to translate. It takes precedence over a provider.", .value_name = "FILE"},
    {"policy-configmap", FLAG_STRING, MEMBER(source.config_map),
     "A ConfigMap with a Policy under policy.cfg. It takes precedence over the file.",
     .value_name = "NAME"},
    {"policy-configmap-namespace", FLAG_STRING, MEMBER(source.config_map_namespace),
     "That ConfigMap's namespace. Without it: kube-system.", .value_name = "NAME"},
    {"use-legacy-policy-config", FLAG_BOOL, MEMBER(prefer_policy_file),
     "Let the file take precedence over the ConfigMap."},
    {"scheduler-name", FLAG_STRING, MEMBER(scheduler_name),
     "The profile's schedulerName. Ignored under --config.", .value_name = "NAME"},
    {"hard-pod-affinity-symmetric-weight", FLAG_STRING, MEMBER(affinity_weight),
     "InterPodAffinity's hardPodAffinityWeight. Ignored under --config.", .value_name = "N"},
    {"lock-object-name", FLAG_STRING, MEMBER(lease_name), "--leader-elect-resource-name.",
     .value_name = "NAME"},
    {"lock-object-namespace", FLAG_STRING, MEMBER(lease_namespace),
     "--leader-elect-resource-namespace.", .value_name = "NAME"},
};

#define HTTP2 "The server speaks HTTP/1.1."
#define PROXY "A proxy's headers never name a user."
#define LABELS "Metrics keep all their labels."
#define STREAM "Each line goes to standard error at once."
#define PLAIN "Nothing is served without TLS."

static const struct flag inert[INERT_FLAG_COUNT] = {
    {"disable-http2-serving", FLAG_SWITCH, MEMBER(inert[0]), HTTP2},
    {"http2-max-streams-per-connection", FLAG_STRING, MEMBER(inert[1]), HTTP2},
    {"permit-address-sharing", FLAG_SWITCH, MEMBER(inert[2]), "It is always permitted."},
    {"requestheader-allowed-names", FLAG_STRING, MEMBER(inert[3]), PROXY},
    {"requestheader-client-ca-file", FLAG_STRING, MEMBER(inert[4]), PROXY},
    {"requestheader-extra-headers-prefix", FLAG_STRING, MEMBER(inert[5]), PROXY},
    {"requestheader-group-headers", FLAG_STRING, MEMBER(inert[6]), PROXY},
    {"requestheader-uid-headers", FLAG_STRING, MEMBER(inert[7]), PROXY},
    {"requestheader-username-headers", FLAG_STRING, MEMBER(inert[8]), PROXY},
    {"allow-metric-labels", FLAG_STRING, MEMBER(inert[9]), LABELS},
    {"allow-metric-labels-manifest", FLAG_STRING, MEMBER(inert[10]), LABELS},
    {"show-hidden-metrics-for-version", FLAG_STRING, MEMBER(inert[11]), "No metric is hidden."},
    {"log-flush-frequency", FLAG_STRING, MEMBER(inert[12]), STREAM},
    {"log-json-info-buffer-size", FLAG_STRING, MEMBER(inert[13]), STREAM},
    {"log-json-split-stream", FLAG_SWITCH, MEMBER(inert[14]), STREAM},
    {"log-text-info-buffer-size", FLAG_STRING, MEMBER(inert[15]), STREAM},
    {"log-text-split-stream", FLAG_SWITCH, MEMBER(inert[16]), STREAM},
    {"vmodule", FLAG_STRING, MEMBER(inert[17]), "Its patterns name Go's source files."},
    {"address", FLAG_STRING, MEMBER(inert[18]), PLAIN},
    {"port", FLAG_STRING, MEMBER(inert[19]), PLAIN},
};

static const struct flag_group groups[] = {
    {"Configuration", configuration, LENGTH(configuration)},
    {"Ignored under --config", without_config, LENGTH(without_config)},
    {"Leader election (these override --config)", election, LENGTH(election)},
    {"Serving", serving, LENGTH(serving)},
    {"Authentication and authorization", access, LENGTH(access)},
    {"Of earlier releases", legacy, LENGTH(legacy)},
};

const struct flag_group scheduler_inert_flags = {"Accepted without effect", inert, LENGTH(inert)};

const struct flag_section scheduler_sections[SCHEDULER_SECTION_COUNT] = {
    {&groups[0]},
    {&groups[1]},
    {&groups[2]},
    {&groups[3]},
    {&groups[4]},
    {&groups[5]},
    {&scheduler_inert_flags},
};
