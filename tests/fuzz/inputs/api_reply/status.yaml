{kind: Status, code: 429, reason: TooManyRequests, message: wait, details: {retryAfterSeconds: 1}}
---
{kind: Status, code: 404, reason: NotFound, details: {name: web, causes: [{field: metadata.uid, reason: a, message: b}]}}
