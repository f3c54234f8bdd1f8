# M-AI-05 §4. Every line of the .jsonl files in the folder above is a row:
#   output-schema.jsonl               what JSON.parse and zod make of a text, with no repair or business rules
#   output-schema.length-units.jsonl  where versions of zod differ; lengths are in UTF-16 units (E5)
#   model-replies.jsonl               whole replies, model-labelled, for repair and the business rules (E15)
# A service repairs first and applies the business rules afterwards, so for these lines of output-schema.jsonl
# it must differ from the schema alone, or may.
- {id: object/required-only, clause: EV-OUT-2, valid: false}
- {id: summary/one-space, clause: EV-OUT-2, valid: false}
- {id: summary/only-U+3000, clause: EV-OUT-2, valid: false}
- {id: summary/lone-surrogate, clause: EV-OUT-5, stored: {summary: "半个\uFFFD"}}
- {id: summary/escaped-NUL, clause: EV-OUT-5, stored: {summary: "a\uFFFDb"}}
- {id: text/leading-BOM, clause: EV-OUT-4, valid: true}
- {id: text/trailing-comma, clause: EV-OUT-4, valid: true}
- {id: text/fenced, clause: EV-OUT-4, valid: true}
- {id: text/two-objects, clause: EV-OUT-4, valid: true}  # they are equal, so nothing is chosen
- {id: score/NaN, clause: EV-OUT-4}
- {id: score/Infinity, clause: EV-OUT-4}
- {id: score/leading-zero, clause: EV-OUT-4}
- {id: score/leading-plus, clause: EV-OUT-4}
- {id: score/trailing-dot, clause: EV-OUT-4}
- {id: summary/raw-newline, clause: EV-OUT-4}
- {id: summary/bad-escape, clause: EV-OUT-4}
- {id: isBeginnerFriendly/python-True, clause: EV-OUT-4}
- {id: keys/unknown-holding-NaN, clause: EV-OUT-4}
