/* Storage objects. */
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "model/catalog.h"
#include "model/names.h"
#include "model/shared_lists.h"
#include "model/volume.h"

#define ZONE_SEPARATOR "__"
#define ANNOTATION_STORAGE_CLASS "volume.beta.kubernetes.io/storage-class"

/* Whether two pods of one node may name the same disk. */
enum sharing {
    SHARED,
    SHARED_IF_READ_ONLY,
    NOT_SHARED,
};

/* The in-tree volume types, and the CSI drivers that serve them now. */
static const struct disk_type {
    const char *source;
    const char *provisioner;
    const char *driver;
    const char *handle; /* the field that names a disk; NULL if neither limits nor sharing apply */
    enum sharing sharing;
} disk_types[] = {
    {"awsElasticBlockStore", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "volumeID", NOT_SHARED},
    {"azureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com", "diskURI"},
    {"azureFile", "kubernetes.io/azure-file", "file.csi.azure.com"},
    {"cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org", "volumeID"},
    {"gcePersistentDisk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "pdName",
     SHARED_IF_READ_ONLY},
    {"iscsi", .handle = "iqn", SHARED_IF_READ_ONLY},
    {"portworxVolume", "kubernetes.io/portworx-volume", "pxd.portworx.com", "volumeID"},
    {"rbd", .handle = "image", SHARED_IF_READ_ONLY},
    {"vsphereVolume", "kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"},
};

/* The in-tree type of a pod's volume or of a PersistentVolume's spec, or NULL. */
static const struct disk_type *disk_type_decode(struct decoder *d, const struct json *volume)
{
    for (size_t i = 0; i < LENGTH(disk_types); i++)
        if (field_object(d, volume, disk_types[i].source))
            return &disk_types[i];
    return NULL;
}

/* An EBS volume may be written aws://ZONE/ID, and a Ceph image is named within its pool. */
static const char *handle_decode(struct decoder *d, const struct json *volume,
                                 const struct disk_type *type)
{
    const struct json *source = field_object(d, volume, type->source);
    const char *handle = field_string(d, source, type->handle, "");

    if (text_equal(type->source, "rbd"))
        return arena_printf(d->scratch, "%s/%s", field_string(d, source, "pool", "rbd"), handle);
    return text_starts_with(handle, "aws://") ? strrchr(handle, '/') + 1 : handle;
}

/* The planner cannot express that pods which name one disk must be apart. */
void inline_disks_decode(struct decoder *d, const struct json *spec, struct pod_class *class)
{
    VEC(struct inline_disk) disks = {0};

    JSON_EACH(volume, field_objects(d, spec, "volumes")) {
        const struct disk_type *type = disk_type_decode(d, volume);

        if (!type || !type->handle)
            continue;

        const struct json *source = field_object(d, volume, type->source);
        struct inline_disk disk = {
            .type = type->source,
            .handle = decoder_atom(d, handle_decode(d, volume, type)),
            .driver = type->driver ? decoder_atom(d, type->driver) : NULL,
            .monitors = field_atoms(d, source, "monitors"),
            .shareable = type->sharing == SHARED || (type->sharing == SHARED_IF_READ_ONLY &&
                                                     field_bool(d, source, "readOnly")),
        };

        vec_push_in(d->arena, &disks, disk);
        if (type->sharing != SHARED)
            field_objection(d, volume, type->source,
                            "inline disks are not supported; use a PersistentVolumeClaim");
    }
    class->disks.items = disks.items;
    class->disks.count = disks.count;
    class->unplannable = decoder_take_objection(d);
}

static unsigned access_modes_decode(struct decoder *d, const struct json *spec)
{
    static const char *const names[] = {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany",
                                        "ReadWriteOncePod"};
    unsigned modes = 0;

    JSON_EACH(mode, field_strings(d, spec, "accessModes"))
        for (unsigned i = 0; i < LENGTH(names); i++)
            modes |= (unsigned)text_equal(json_string(mode), names[i]) << i;
    return modes;
}

static int64_t size_decode(struct decoder *d, const struct json *parent, const char *key)
{
    struct arena *lasting = d->arena;

    d->arena = d->scratch;

    int64_t bytes = resources_get(field_resources(d, parent, key), decoder_atom(d, "storage"));

    d->arena = lasting;
    return bytes;
}

static bool is_block(struct decoder *d, const struct json *spec)
{
    return text_equal(field_string(d, spec, "volumeMode", ""), "Block");
}

static const char *class_name_decode(struct decoder *d, const struct kind_source *source,
                                     const char *fallback)
{
    const struct json *annotations = field_object(d, source->metadata, "annotations");
    const char *name = field_string(d, source->spec, "storageClassName", fallback);

    name = field_string(d, annotations, ANNOTATION_STORAGE_CLASS, name);
    return name ? arena_strdup(d->arena, name) : NULL;
}

void volume_claim_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct volume_claim *claim = object;
    const struct json *annotations = field_object(d, source->metadata, "annotations");

    JSON_EACH(reference, field_objects(d, source->metadata, "ownerReferences"))
        if (field_bool(d, reference, "controller"))
            claim->owner_uid = field_text(d, reference, "uid", NULL);
    claim->storage_class = class_name_decode(d, source, NULL);
    claim->attributes_class = field_atom(d, source->spec, "volumeAttributesClassName");
    claim->bind_completed = json_get(annotations, "pv.kubernetes.io/bind-completed") != NULL;
    claim->volume_name = field_text(d, source->spec, "volumeName", NULL);
    claim->selected_node = field_text(d, annotations, ANNOTATION_SELECTED_NODE, NULL);
    claim->lost = text_equal(field_string(d, source->status, "phase", ""), "Lost");
    claim->selector = field_selector(d, source->spec, "selector");
    claim->bytes = size_decode(d, field_object(d, source->spec, "resources"), "requests");
    claim->modes = access_modes_decode(d, source->spec);
    claim->block = is_block(d, source->spec);
}

/* A regional disk's label lists its zones: "a__b". */
static struct requirement places_decode(struct decoder *d, const struct atom *key, const char *text)
{
    VEC(const struct atom *) places = {0};

    while (text) {
        const char *end = strstr(text, ZONE_SEPARATOR);
        size_t length = end ? (size_t)(end - text) : strlen(text);

        vec_push_in(d->scratch, &places, decoder_atom(d, arena_strndup(d->scratch, text, length)));
        text = end ? end + strlen(ZONE_SEPARATOR) : NULL;
    }
    return requirement_in(d->arena, key, places.items, places.count);
}

static struct requirements zones_decode(struct decoder *d, const struct labels *labels)
{
    VEC(struct requirement) all = {0};

    VEC_EACH(label, labels)
        if (label_places_volumes(label->key) && label->value->length)
            vec_push_in(d->scratch, &all, places_decode(d, label->key, label->value->text));
    return requirements_make(d->arena, all.items, all.count);
}

static struct requirements with_current_keys(struct decoder *d, struct requirements requirements)
{
    VEC(struct requirement) all = {0};

    VEC_EACH(requirement, &requirements) {
        vec_push_in(d->scratch, &all, *requirement);
        vec_last(&all).key = label_canonical_key(requirement->key);
    }
    return requirements_make(d->arena, all.items, all.count);
}

static struct node_terms narrowed(struct decoder *d, struct node_terms terms,
                                  struct requirements extra)
{
    if (!extra.count)
        return terms;
    if (!terms.present)
        return (struct node_terms){arena_copy(d->arena, &extra, 1, sizeof(extra)), 1, true};

    struct requirements *items = ARENA_ARRAY(d->arena, struct requirements, terms.count);

    for (uint32_t i = 0; i < terms.count; i++)
        items[i] = requirements_intersect(d->arena, terms.items[i], extra);
    return (struct node_terms){items, terms.count, true};
}

static void offer_decode(struct decoder *d, const struct kind_source *source, struct volume *volume)
{
    const struct json *claim = field_object(d, source->spec, "claimRef");

    volume->available =
        text_equal(field_string(d, source->status, "phase", "Available"), "Available");
    volume->storage_class = class_name_decode(d, source, "");
    volume->attributes_class = field_atom(d, source->spec, "volumeAttributesClassName");
    volume->claim_namespace = field_text(d, claim, "namespace", "default");
    volume->claim_name = field_text(d, claim, "name", NULL);
    volume->claim_uid = field_text(d, claim, "uid", NULL);
    volume->bytes = size_decode(d, source->spec, "capacity");
    volume->modes = access_modes_decode(d, source->spec);
    volume->block = is_block(d, source->spec);
}

/* The driver that took over an in-tree volume finds its zone on nodes that lack the old labels. */
static struct node_terms under_either_key(struct decoder *d, struct node_terms terms)
{
    VEC(struct requirements) all = {0};

    VEC_EACH(term, &terms) {
        vec_push_in(d->arena, &all, *term);
        vec_push_in(d->arena, &all, with_current_keys(d, *term));
    }
    return (struct node_terms){all.items, all.count, terms.present};
}

static void driver_decode(struct decoder *d, const struct json *spec, struct volume *volume)
{
    const struct json *csi = field_object(d, spec, "csi");
    const struct disk_type *type = disk_type_decode(d, spec);

    volume->driver = field_atom(d, csi, "driver");
    volume->handle = field_text(d, csi, "volumeHandle", NULL);
    if (!type || !type->driver)
        return;
    volume->driver = decoder_atom(d, type->driver);
    volume->stated_affinity = under_either_key(d, volume->stated_affinity);
    if (type->handle)
        volume->handle = arena_strdup(d->arena, handle_decode(d, spec, type));
}

/* Most volumes name one of a few zones. */
static struct node_terms affinity_decode(struct decoder *d, const struct json *spec)
{
    struct arena *lasting = d->arena;

    d->arena = d->scratch;

    struct node_terms draft =
        field_node_terms(d, field_object(d, spec, "nodeAffinity"), "required");
    struct requirements *items = ARENA_ARRAY(lasting, struct requirements, draft.count);

    d->arena = lasting;
    for (uint32_t i = 0; i < draft.count; i++)
        items[i] = requirements_share(d->interner, lasting, draft.items[i]);
    return (struct node_terms){items, draft.count, draft.present};
}

void volume_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct volume *volume = object;

    volume->stated_affinity = affinity_decode(d, source->spec);
    volume->zones = zones_decode(d, volume->meta.labels);
    volume->node_affinity =
        narrowed(d, volume->stated_affinity, with_current_keys(d, volume->zones));
    offer_decode(d, source, volume);
    driver_decode(d, source->spec, volume);
}

void storage_class_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    static const char *const modes[] = {"Immediate", "WaitForFirstConsumer", NULL};
    static const char *const default_marks[] = {"storageclass.kubernetes.io/is-default-class",
                                                "storageclass.beta.kubernetes.io/is-default-class"};
    struct storage_class *class = object;
    const struct json *annotations = field_object(d, source->metadata, "annotations");
    const char *driver = field_required_string(d, d->root, "provisioner");

    for (size_t i = 0; i < LENGTH(disk_types); i++)
        if (text_equal(driver, disk_types[i].provisioner))
            driver = disk_types[i].driver;
    if (!text_equal(driver, "kubernetes.io/no-provisioner"))
        class->driver = decoder_atom(d, driver);
    class->allowed_topologies = field_topologies(d, d->root, "allowedTopologies");
    class->waits_for_consumer = field_choice(d, d->root, "volumeBindingMode", modes, 0) == 1;
    for (size_t i = 0; i < LENGTH(default_marks); i++)
        class->is_default |=
            text_equal(field_string(d, annotations, default_marks[i], ""), VALUE_TRUE);
}

void csi_node_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct csi_node *node = object;
    const struct json *drivers = field_objects(d, source->spec, "drivers");
    struct volume_limit *items = FIELD_ARRAY(d, struct volume_limit, drivers);

    node->limits.items = items;
    JSON_EACH(driver, drivers) {
        const char *name = field_required_string(d, driver, "name");
        int32_t count =
            field_int_within(d, field_object(d, driver, "allocatable"), "count", -1, 0, INT32_MAX);

        if (count >= 0)
            items[node->limits.count++] =
                (struct volume_limit){decoder_atom(d, name), (uint32_t)count};
    }
}

void volume_attachment_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct volume_attachment *attachment = object;

    field_require(d, d->root, "spec");
    attachment->node_name = decoder_atom(d, field_required_string(d, source->spec, "nodeName"));
    attachment->volume_name =
        field_text(d, field_object(d, source->spec, "source"), "persistentVolumeName", NULL);
}

void csi_driver_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct csi_driver *driver = object;

    driver->reports_capacity = field_bool(d, source->spec, "storageCapacity");
}

void storage_capacity_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct storage_capacity *capacity = object;
    const struct json *largest = json_get(d->root, "maximumVolumeSize");

    (void)source;
    if (json_type(largest) == JSON_NULL)
        largest = json_get(d->root, "capacity");
    capacity->storage_class = field_text(d, d->root, "storageClassName", "");
    capacity->nodes = field_selector(d, d->root, "nodeTopology");
    capacity->largest_bytes =
        largest ? quantity_round(value_quantity(d, largest), decoder_atom(d, "storage")) : 0;
}
