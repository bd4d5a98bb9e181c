/* An EC2NodeClass, and the user data that is merged with tenon's. */
#include "cloud/aws/boot/boot.h"

#include <string.h>

#include "base/text.h"
#include "catalog/ec2_class.h"
#include "catalog/ec2_hash.h"
#include "cloud/aws/boot/mime.h"
#include "cloud/aws/boot/toml.h"
#include "codec/decode.h"
#include "fuzz.h"

/* The result is TOML that has tenon's settings already. */
void fuzz_toml(const struct fuzz_input *in)
{
    static const char *const shared[] = {"settings", "kubernetes", NULL};
    const struct json *ours = fuzz_constant(in, "settings: {kubernetes: {max-pods: 9, a: [b]}}");
    SCOPED_BUF(once);
    SCOPED_BUF(twice);

    if (in->length > AWS_USER_DATA_MAX_BYTES ||
        !fuzz_accepted(in, toml_overlay(in->text, ours, shared, &once, in->err)))
        return;

    bool reads_back = toml_overlay(once.data, ours, shared, &twice, in->err);

    assert(reads_back && strstr(twice.data, "max-pods = 9"));
}

/* No part of the user's can hide tenon's, or split in two. */
void fuzz_mime(const struct fuzz_input *in)
{
    SCOPED_MIME_ARCHIVE(archive);
    SCOPED_MIME_ARCHIVE(again);
    SCOPED_BUF(written);

    if (!mime_is_message(in->text))
        mime_add_part(&archive, "text/x-shellscript", in->text);
    else if (!fuzz_accepted(in, mime_add_message(&archive, in->text, in->err)))
        return;
    mime_add_part(&archive, "text/x-shellscript", "ours");
    mime_write(&archive, &written);

    bool reads_back = mime_add_message(&again, written.data, in->err);

    assert(reads_back && again.parts.count == archive.parts.count);
    assert(strstr(vec_last(&again.parts), "\nours"));
}

static void size_nodes(const struct fuzz_input *in, const struct json *class)
{
    const struct ec2_spec spec = {"m5.large", "amd64", 0.1, 2, 8192, .enis = 3, .ipv4_per_eni = 10};
    struct ec2_class settings;

    if (!fuzz_accepted(in, ec2_class_read(class, in->arena, &settings, in->err)))
        return;

    struct ec2_room whole = ec2_capacity(&settings, &spec);
    struct ec2_room room = ec2_allocatable(&settings, &spec);

    assert(room.cpu_milli <= whole.cpu_milli && room.memory <= whole.memory &&
           room.storage <= whole.storage && room.pods <= whole.pods);
}

/* A class, and perhaps a claim. */
void fuzz_node_class(const struct fuzz_input *in)
{
    static const struct aws_cluster_facts facts = {"test", "https://api.test", "Y2E=", "1.34",
                                                   "10.100.0.0/16"};
    const struct json *document = json_first(in->documents);
    struct object *class = NULL;
    struct object *claim = NULL;

    if (!object_decode(in->interner, KIND_NODE_CLASS, document, &class, in->err))
        return;
    object_give(in->arena, class);
    if (object_decode(in->interner, KIND_NODE_CLAIM, json_next(document), &claim, in->err))
        object_give(in->arena, claim);
    ec2_class_hash(document, "", in->arena);
    size_nodes(in, document);

    struct boot_input input = {&facts,
                               (const struct node_class *)class,
                               &(struct aws_resolved){.instance_profile = "profile"},
                               (const struct node_claim *)claim,
                               {"ami-1", "on-demand", 29}};
    AUTO_JSON struct json *data = boot_template_data(&input, in->err);

    fuzz_accepted(in, data);

    AUTO_JSON struct json *tags = boot_tags("test", input.class, "pool", in->err);

    fuzz_accepted(in, tags);
}
