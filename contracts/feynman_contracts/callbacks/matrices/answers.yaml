# docs/callback-protocol.md §6: what the receiver does with the first try, and how many tries the event then takes.
- {id: 200, clause: CB-RETRY-OUTCOME, answer: {status: 200}, tries: 1}
- {id: 204, clause: CB-RETRY-OUTCOME, answer: {status: 204}, tries: 1}
- {id: 299, clause: CB-RETRY-OUTCOME, answer: {status: 299}, tries: 1}
- {id: 400, clause: CB-RETRY-OUTCOME, answer: {status: 400}, tries: 2}
- {id: 429, clause: CB-RETRY-OUTCOME, answer: {status: 429}, tries: 2}
- {id: 500, clause: CB-RETRY-OUTCOME, answer: {status: 500}, tries: 2}
- {id: hang-up, clause: CB-RETRY-OUTCOME, answer: {hang_up: true}, tries: 2}
- {id: 302, clause: CB-RETRY-REDIRECT, answer: {status: 302, headers: {Location: /elsewhere}}, tries: 2}
- {id: 307, clause: CB-RETRY-REDIRECT, answer: {status: 307, headers: {Location: /elsewhere}}, tries: 2}
