filter: {NodeNames: [a, b], FailedNodes: {c: why}, FailedAndUnresolvableNodes: {b: why}, Error: ""}
whole: {Nodes: {items: [{metadata: {name: a}}, {metadata: {name: b}}]}}
score: [{Host: a, Score: 3}]
preempt: {NodeNameToMetaVictims: {a: {Pods: [{UID: low}], NumPDBViolations: 1}}}
bind: {Error: ""}
