/* Storage objects. */
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "model/catalog.h"
#include "model/names.h"
#include "model/volume.h"

#define ZONE_SEPARATOR "__"

/* The in-tree volume types, and the CSI drivers that serve them now. */
static const struct {
    const char *source;
    const char *provisioner;
    const char *driver;
} migrated[] = {
    {"awsElasticBlockStore", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
    {"azureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"azureFile", "kubernetes.io/azure-file", "file.csi.azure.com"},
    {"cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org"},
    {"gcePersistentDisk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"},
    {"portworxVolume", "kubernetes.io/portworx-volume", "pxd.portworx.com"},
    {"vsphereVolume", "kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"},
};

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
    return resources_get(field_resources(d, parent, key), decoder_atom(d, "storage"));
}

static bool is_block(struct decoder *d, const struct json *spec)
{
    return text_equal(field_string(d, spec, "volumeMode", ""), "Block");
}

void volume_claim_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct volume_claim *claim = object;
    const struct json *annotations = field_object(d, source->metadata, "annotations");
    const char *class = field_string(d, source->spec, "storageClassName", NULL);

    class = field_string(d, annotations, "volume.beta.kubernetes.io/storage-class", class);
    claim->storage_class = class ? arena_strdup(d->arena, class) : NULL;
    claim->volume_name = field_text(d, source->spec, "volumeName", NULL);
    claim->selected_node = field_text(d, annotations, "volume.kubernetes.io/selected-node", NULL);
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

static struct requirements label_topology(struct decoder *d, const struct labels *labels)
{
    VEC(struct requirement) all = {0};

    VEC_EACH(label, labels) {
        const struct atom *key = label_canonical_key(label->key);

        if ((key == KNOWN(LABEL_ZONE) || key == KNOWN(LABEL_REGION)) && label->value->length &&
            label_key_in_domain(label->key->text, "kubernetes.io"))
            vec_push_in(d->scratch, &all, places_decode(d, key, label->value->text));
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
    if (!volume->available)
        return;
    volume->storage_class = field_text(d, source->spec, "storageClassName", "");
    volume->claim_namespace = field_text(d, claim, "namespace", "default");
    volume->claim_name = field_text(d, claim, "name", NULL);
    volume->bytes = size_decode(d, source->spec, "capacity");
    volume->modes = access_modes_decode(d, source->spec);
    volume->block = is_block(d, source->spec);
}

void volume_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct volume *volume = object;
    struct node_terms affinity =
        field_node_terms(d, field_object(d, source->spec, "nodeAffinity"), "required");

    volume->node_affinity = narrowed(d, affinity, label_topology(d, volume->meta.labels));
    offer_decode(d, source, volume);
    volume->driver = field_atom(d, field_object(d, source->spec, "csi"), "driver");
    for (size_t i = 0; i < LENGTH(migrated); i++)
        if (field_object(d, source->spec, migrated[i].source))
            volume->driver = decoder_atom(d, migrated[i].driver);
}

void storage_class_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    static const char *const modes[] = {"Immediate", "WaitForFirstConsumer", NULL};
    static const char *const default_marks[] = {"storageclass.kubernetes.io/is-default-class",
                                                "storageclass.beta.kubernetes.io/is-default-class"};
    struct storage_class *class = object;
    const struct json *annotations = field_object(d, source->metadata, "annotations");
    const char *driver = field_required_string(d, d->root, "provisioner");

    for (size_t i = 0; i < LENGTH(migrated); i++)
        if (text_equal(driver, migrated[i].provisioner))
            driver = migrated[i].driver;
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
