#include "model/interner.h"

#include "model/names.h"
#include "model/pod.h"
#include "model/shared_lists.h"

void interner_init(struct interner *interner)
{
    *interner = (struct interner){
        .label_sets.destroy = labels_destroy,
        .pod_classes.destroy = pod_class_destroy,
        .owners.destroy = owner_destroy,
        .makeups.destroy = makeup_destroy,
        .resource_lists.destroy = resource_list_destroy,
        .requirement_lists.destroy = requirement_list_destroy,
    };
    atom_pool_init(&interner->atoms, known_atoms, KNOWN_COUNT);
}

void interner_done(struct interner *interner)
{
    shared_pool_done(&interner->pod_classes);
    shared_pool_done(&interner->owners);
    shared_pool_done(&interner->makeups);
    shared_pool_done(&interner->resource_lists);
    shared_pool_done(&interner->requirement_lists);
    shared_pool_done(&interner->label_sets);
    atom_pool_done(&interner->atoms); /* last, since the others hold atoms */
}
