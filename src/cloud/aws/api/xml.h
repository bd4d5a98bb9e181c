/* AWS's XML as JSON values, by the rules in client.h. */
#pragma once

#include "codec/json.h"

/* An object with one member, the root element; or NULL. An element without children is a string,
 * so an empty list reads as text that has no members. */
MUST_CHECK struct json *aws_xml_parse(const char *text, size_t length, struct error *err);
