/* The field numbers of core/v1 and meta/v1, which never change. A field that a decoder reads of a
 * Pod or Node must be here, or listed objects lack it: tests/e2e/test_protobuf.py checks that. */
#include "base/text.h"
#include "codec/protobuf.h"

/* clang-format off */
#define FIELDS(...) (const struct protobuf_field[]){__VA_ARGS__, {0}}
#define TEXT(number, name) {number, PROTOBUF_TEXT, name}
#define TEXTS(number, name) {number, PROTOBUF_TEXTS, name}
#define INT(number, name) {number, PROTOBUF_INT, name}
#define BOOL(number, name) {number, PROTOBUF_BOOL, name}
#define TIME(number, name) {number, PROTOBUF_TIME, name}
#define MAP(number, name) {number, PROTOBUF_TEXT_MAP, name}
#define QUANTITIES(number, name) {number, PROTOBUF_QUANTITY_MAP, name}
#define ONE(number, name, members) {number, PROTOBUF_MESSAGE, name, members}
#define MANY(number, name, members) {number, PROTOBUF_MESSAGES, name, members}
#define INLINE(number, members) {number, PROTOBUF_INLINE, NULL, members}

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

static const struct protobuf_field nothing[] = {{0}};

static const struct protobuf_field metadata[] = {
    TEXT(1, "name"), TEXT(3, "namespace"), TEXT(5, "uid"), TEXT(6, "resourceVersion"),
    TIME(8, "creationTimestamp"), TIME(9, "deletionTimestamp"), MAP(11, "labels"),
    MAP(12, "annotations"), TEXTS(14, "finalizers"),
    MANY(13, "ownerReferences", FIELDS(TEXT(1, "kind"), TEXT(3, "name"), TEXT(4, "uid"),
                                       TEXT(5, "apiVersion"), BOOL(6, "controller"))),
    {0},
};

static const struct protobuf_field expression[] = {
    TEXT(1, "key"), TEXT(2, "operator"), TEXTS(3, "values"), {0},
};

static const struct protobuf_field selector[] = {
    MAP(1, "matchLabels"), MANY(2, "matchExpressions", expression), {0},
};

static const struct protobuf_field node_term[] = {
    MANY(1, "matchExpressions", expression), MANY(2, "matchFields", expression), {0},
};

static const struct protobuf_field node_affinity[] = {
    ONE(1, REQUIRED, FIELDS(MANY(1, "nodeSelectorTerms", node_term))),
    MANY(2, PREFERRED, FIELDS(INT(1, "weight"), ONE(2, "preference", node_term))),
    {0},
};

static const struct protobuf_field pod_term[] = {
    ONE(1, "labelSelector", selector), TEXTS(2, "namespaces"), TEXT(3, "topologyKey"),
    ONE(4, "namespaceSelector", selector), TEXTS(5, "matchLabelKeys"),
    TEXTS(6, "mismatchLabelKeys"),
    {0},
};

static const struct protobuf_field pod_affinity[] = {
    MANY(1, REQUIRED, pod_term),
    MANY(2, PREFERRED, FIELDS(INT(1, "weight"), ONE(2, "podAffinityTerm", pod_term))),
    {0},
};

static const struct protobuf_field spread[] = {
    INT(1, "maxSkew"), TEXT(2, "topologyKey"), TEXT(3, "whenUnsatisfiable"),
    ONE(4, "labelSelector", selector), INT(5, "minDomains"), TEXT(6, "nodeAffinityPolicy"),
    TEXT(7, "nodeTaintsPolicy"), TEXTS(8, "matchLabelKeys"),
    {0},
};

static const struct protobuf_field resources[] = {
    QUANTITIES(1, "limits"), QUANTITIES(2, "requests"), {0},
};

static const struct protobuf_field container[] = {
    TEXT(1, "name"), TEXT(2, "image"), ONE(8, "resources", resources), TEXT(24, "restartPolicy"),
    MANY(6, "ports", FIELDS(INT(2, "hostPort"), INT(3, "containerPort"), TEXT(4, "protocol"),
                            TEXT(5, "hostIP"))),
    {0},
};

static const struct protobuf_field volume_source[] = {
    ONE(3, "gcePersistentDisk", FIELDS(TEXT(1, "pdName"), BOOL(4, "readOnly"))),
    ONE(4, "awsElasticBlockStore", FIELDS(TEXT(1, "volumeID"))),
    ONE(8, "iscsi", FIELDS(TEXT(2, "iqn"), BOOL(6, "readOnly"))),
    ONE(10, "persistentVolumeClaim", FIELDS(TEXT(1, "claimName"))),
    ONE(11, "rbd", FIELDS(TEXTS(1, "monitors"), TEXT(2, "image"), TEXT(4, "pool"),
                          BOOL(8, "readOnly"))),
    ONE(13, "cinder", FIELDS(TEXT(1, "volumeID"))),
    ONE(18, "azureFile", nothing),
    ONE(20, "vsphereVolume", nothing),
    ONE(22, "azureDisk", FIELDS(TEXT(2, "diskURI"))),
    ONE(24, "portworxVolume", FIELDS(TEXT(1, "volumeID"))),
    ONE(29, "ephemeral", nothing),
    {0},
};

static const struct protobuf_field pod_spec[] = {
    MANY(1, "volumes", FIELDS(TEXT(1, "name"), INLINE(2, volume_source))),
    MANY(2, "containers", container), INT(4, "terminationGracePeriodSeconds"),
    MAP(7, "nodeSelector"), TEXT(10, "nodeName"), BOOL(11, "hostNetwork"),
    ONE(18, "affinity", FIELDS(ONE(1, "nodeAffinity", node_affinity),
                               ONE(2, "podAffinity", pod_affinity),
                               ONE(3, "podAntiAffinity", pod_affinity))),
    TEXT(19, "schedulerName"), MANY(20, "initContainers", container),
    MANY(22, "tolerations", FIELDS(TEXT(1, "key"), TEXT(2, "operator"), TEXT(3, "value"),
                                   TEXT(4, "effect"))),
    TEXT(24, "priorityClassName"), INT(25, "priority"), TEXT(31, "preemptionPolicy"),
    QUANTITIES(32, "overhead"), MANY(33, "topologySpreadConstraints", spread),
    MANY(38, "schedulingGates", FIELDS(TEXT(1, "name"))),
    MANY(39, "resourceClaims", FIELDS(TEXT(1, "name"), TEXT(3, "resourceClaimName"),
                                      TEXT(4, "resourceClaimTemplateName"))),
    ONE(40, "resources", resources),
    {0},
};

static const struct protobuf_field container_status[] = {
    TEXT(1, "name"), QUANTITIES(10, "allocatedResources"), ONE(11, "resources", resources), {0},
};

static const struct protobuf_field pod_status[] = {
    TEXT(1, "phase"),
    MANY(2, "conditions", FIELDS(TEXT(1, "type"), TEXT(2, "status"), TEXT(5, "reason"),
                                 TEXT(6, "message"))),
    TIME(7, "startTime"), MANY(8, "containerStatuses", container_status),
    MANY(10, "initContainerStatuses", container_status), TEXT(11, "nominatedNodeName"),
    {0},
};

static const struct protobuf_field pod[] = {
    ONE(1, "metadata", metadata), ONE(2, "spec", pod_spec), ONE(3, "status", pod_status), {0},
};

static const struct protobuf_field node_spec[] = {
    TEXT(3, "providerID"), BOOL(4, "unschedulable"),
    MANY(5, "taints", FIELDS(TEXT(1, "key"), TEXT(2, "value"), TEXT(3, "effect"),
                             TIME(4, "timeAdded"))),
    {0},
};

static const struct protobuf_field node_status[] = {
    QUANTITIES(1, "capacity"), QUANTITIES(2, "allocatable"),
    MANY(4, "conditions", FIELDS(TEXT(1, "type"), TEXT(2, "status"), TIME(4, "lastTransitionTime"),
                                 TEXT(5, "reason"))),
    MANY(8, "images", FIELDS(TEXTS(1, "names"), INT(2, "sizeBytes"))),
    {0},
};

static const struct protobuf_field node[] = {
    ONE(1, "metadata", metadata), ONE(2, "spec", node_spec), ONE(3, "status", node_status), {0},
};

const struct protobuf_field PROTOBUF_LIST_METADATA[] = {
    TEXT(2, "resourceVersion"), TEXT(3, "continue"), {0},
};

const struct protobuf_field PROTOBUF_STATUS[] = {
    INLINE(2, FIELDS(TEXT(3, "message"), TEXT(4, "reason"))), {0},
};
/* clang-format on */

const struct protobuf_field *protobuf_schema(const char *kind)
{
    if (text_equal(kind, "Pod"))
        return pod;
    return text_equal(kind, "Node") ? node : NULL;
}
