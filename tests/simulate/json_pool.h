/* Memory for JSON values that starts afresh with each seed. Their small blocks, scattered over
 * malloc's lists by earlier seeds, would take a quarter of the time. */
#pragma once

/* Call before each seed, when no JSON value exists. It does nothing under AddressSanitizer. */
void json_pool_reset(void);
