# docs/callback-protocol.md §2, and rows 1 to 5 of §4. Each row changes one thing about a correctly signed request.
#   skew: seconds added to the clock.  timestamp: the header, signed as sent; {now} is the clock.
#   signature: the header; {good} is the right one.  omit: a header that is left out.
- {id: signed, status: 200}
- {id: upper-case-hex, signature: "{upper_case}", status: 200}
- {id: timestamp-with-plus, timestamp: "+{now}", status: 200}
- {id: timestamp-with-leading-zero, timestamp: "0{now}", status: 200}
- {id: four-minutes-old, skew: -240, status: 200}
- {id: nearly-five-minutes-old, skew: -295, status: 200}
- {id: nearly-five-minutes-ahead, skew: 295, status: 200}
- {id: no-signature, omit: X-CS-Signature, status: 403, code: CS_AUTH_4031}
- {id: no-timestamp, omit: X-CS-Timestamp, status: 403, code: CS_AUTH_4031}
- {id: blank-signature, signature: "", status: 403, code: CS_AUTH_4031}
- {id: timestamp-is-a-word, timestamp: today, status: 403, code: CS_AUTH_4032}
- {id: timestamp-with-fraction, timestamp: "{now}.0", status: 403, code: CS_AUTH_4032}
- {id: timestamp-with-underscore, timestamp: "0_{now}", status: 403, code: CS_AUTH_4032}
- {id: timestamp-beyond-64-bits, timestamp: "9223372036854775808", status: 403, code: CS_AUTH_4032}
- {id: timestamp-of-64-bits, timestamp: "9223372036854775807", status: 403, code: CS_AUTH_4033}
- {id: just-over-five-minutes-old, skew: -305, status: 403, code: CS_AUTH_4033}
- {id: just-over-five-minutes-ahead, skew: 305, status: 403, code: CS_AUTH_4033}
- {id: six-minutes-ahead, skew: 360, status: 403, code: CS_AUTH_4033}
- {id: milliseconds, timestamp: "{now}000", status: 403, code: CS_AUTH_4033}
- {id: stale-comes-before-wrong, skew: -900, signature: "{other_body}", status: 403, code: CS_AUTH_4033}
- {id: the-callback-secret, signature: "{other_secret}", status: 403, code: CS_AUTH_4034}
- {id: same-json-in-other-bytes, signature: "{other_body}", status: 403, code: CS_AUTH_4034}
- {id: another-timestamp, signature: "{other_timestamp}", status: 403, code: CS_AUTH_4034}
- {id: prefixed, signature: "sha256={good}", status: 403, code: CS_AUTH_4034}
- {id: cut-short, signature: "{good:.62}", status: 403, code: CS_AUTH_4034}
