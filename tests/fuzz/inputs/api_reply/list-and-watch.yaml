{metadata: {resourceVersion: "1", continue: next}, items: [{metadata: {name: a}}]}
---
{metadata: {resourceVersion: "2"}, items: []}
---
{type: MODIFIED, object: {metadata: {name: a, resourceVersion: "3"}}}
---
{type: ERROR, object: {code: 410, message: too old}}
