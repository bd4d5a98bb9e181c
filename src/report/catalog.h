/* A catalog as a table. */
#pragma once

#include "model/catalog.h"
#include "report/page.h"

/* `spot_discount` is behind the spot prices, if they are assumed. */
void catalog_report_table(const struct page *page, const struct catalog *catalog,
                          double spot_discount);
