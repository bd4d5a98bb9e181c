#include "catalog/source.h"

#include "base/text.h"
#include "catalog/file.h"
#include "catalog/kwok.h"

struct catalog *catalog_for_class(struct interner *interner, const char *key,
                                  const struct json *class_object,
                                  const struct catalog_source *source, struct error *err)
{
    if (source->file)
        return catalog_file_read(interner, key, source->file, &source->market, err);
    if (text_starts_with(key, KWOK_GROUP "/"))
        return kwok_catalog_new(interner, key, source->kwok_types, err);
    return ec2_catalog_builtin(interner, key, class_object, &source->market, err);
}
