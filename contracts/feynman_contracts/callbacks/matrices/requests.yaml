# docs/callback-protocol.md §3, and rows 11, 13 and 14 of §4. Each row changes one thing about a good message.
#   set, omit: members.  lengths: members filled to so many characters.  raw: the body; MESSAGE is the good one.
#   pad_to: the body's size in bytes.  echo: what `message.received` must say.  names: the field in the error.
- id: only-required-members
  clause: CB-WEBHOOK-REQUEST
  omit: [message_id]
  status: 200
  echo: {user_id: "", content_type: "", reply_to: ""}
- id: every-member
  clause: CB-WEBHOOK-REQUEST
  set: {user_id: " 7 ", content_type: " any ", reply_to: " m-0 ", timestamp: "2026-05-11T08:00:00.5+08:00"}
  status: 200
  echo: {user_id: "7", content_type: any, reply_to: m-0}
- id: null-is-absent
  clause: CB-WEBHOOK-REQUEST
  set: {user_id: null, timestamp: null}
  status: 200
  echo: {user_id: ""}
- id: unicode-white-space-is-trimmed
  clause: CB-WEBHOOK-REQUEST
  set: {channel: " wechat\t", content: "\x85\xA0\u2028 你好\u3000"}
  status: 200
  echo: {channel: wechat, content: 你好}
- id: other-invisible-characters-stay
  clause: CB-WEBHOOK-REQUEST
  set: {content: "\uFEFF\u200B你好\x1C"}
  status: 200
  echo: {content: "\uFEFF\u200B你好\x1C"}
- id: text-stays-text
  clause: CB-WEBHOOK-REQUEST
  set: {content: "<b>'\"); -- & %s $1 \\u0000 \U0001F600"}
  status: 200
  echo: {content: "<b>'\"); -- & %s $1 \\u0000 \U0001F600"}
- {id: telegram, clause: CB-WEBHOOK-REQUEST, set: {channel: telegram}, status: 200}
- {id: discord, clause: CB-WEBHOOK-REQUEST, set: {channel: discord}, status: 200}
- {id: sub2api, clause: CB-WEBHOOK-REQUEST, set: {channel: sub2api}, status: 200}
- {id: newapi, clause: CB-WEBHOOK-REQUEST, set: {channel: newapi}, status: 200}
- {id: longest-ids, clause: CB-WEBHOOK-REQUEST, lengths: {open_id: 64, message_id: 128}, status: 200}
- {id: largest-body, clause: CB-WEBHOOK-REQUEST, pad_to: 1048576, status: 200}
- {id: body-too-large, clause: CB-WEBHOOK-REQUEST, pad_to: 1048577, status: 400, code: CS_REQ_4004}

- {id: unknown-member, clause: CB-WEBHOOK-REQUEST, set: {colour: red}, status: 400, code: CS_REQ_4001}
- {id: callback-target, clause: CB-EVENT-ONE-TARGET, set: {callback_target: other}, status: 400, code: CS_REQ_4001}
- {id: number-for-string, clause: CB-WEBHOOK-REQUEST, set: {open_id: 7}, status: 400, code: CS_REQ_4001}
- {id: timestamp-empty, clause: CB-WEBHOOK-REQUEST, set: {timestamp: ""}, status: 400, code: CS_REQ_4001}
- {id: timestamp-number, clause: CB-WEBHOOK-REQUEST, set: {timestamp: 1778000000}, status: 400, code: CS_REQ_4001}
- id: timestamp-without-zone
  clause: CB-WEBHOOK-REQUEST
  set: {timestamp: "2026-05-11T08:00:00"}
  status: 400
  code: CS_REQ_4001
- id: timestamp-with-space
  clause: CB-WEBHOOK-REQUEST
  set: {timestamp: "2026-05-11 08:00:00Z"}
  status: 400
  code: CS_REQ_4001
- id: timestamp-of-no-day
  clause: CB-WEBHOOK-REQUEST
  set: {timestamp: "2026-02-30T08:00:00Z"}
  status: 400
  code: CS_REQ_4001
- {id: empty-body, clause: CB-WEBHOOK-REQUEST, raw: "", status: 400, code: CS_REQ_4001}
- {id: cut-off, clause: CB-WEBHOOK-REQUEST, raw: '{"content": "', status: 400, code: CS_REQ_4001}
- {id: array, clause: CB-WEBHOOK-REQUEST, raw: "[MESSAGE]", status: 400, code: CS_REQ_4001}
- {id: bare-string, clause: CB-WEBHOOK-REQUEST, raw: '"hello"', status: 400, code: CS_REQ_4001}
- {id: leading-bom, clause: CB-WEBHOOK-REQUEST, raw: "\uFEFFMESSAGE", status: 400, code: CS_REQ_4001}
- {id: absurd-nesting, clause: CB-WEBHOOK-REQUEST, raw: "[", times: 200000, status: 400, code: CS_REQ_4001}

- {id: null-body, clause: CB-WEBHOOK-REQUEST, raw: "null", status: 400, code: CS_REQ_4002}
- {id: empty-object, clause: CB-WEBHOOK-REQUEST, raw: "{}", status: 400, code: CS_REQ_4002}
- {id: no-channel, clause: CB-WEBHOOK-REQUEST, omit: [channel], status: 400, code: CS_REQ_4002}
- {id: null-open-id, clause: CB-WEBHOOK-REQUEST, set: {open_id: null}, status: 400, code: CS_REQ_4002}
- {id: blank-content, clause: CB-WEBHOOK-REQUEST, set: {content: " \u3000\n"}, status: 400, code: CS_REQ_4002}

# The original service leaves these to its database, and answers 500.
- {id: unknown-channel, clause: CB-WEBHOOK-UNSTORABLE, set: {channel: fax}, status: 400, names: channel}
- {id: channel-in-capitals, clause: CB-WEBHOOK-UNSTORABLE, set: {channel: Widget}, status: 400, names: channel}
- {id: long-open-id, clause: CB-WEBHOOK-UNSTORABLE, lengths: {open_id: 65}, status: 400, names: open_id}
- {id: long-message-id, clause: CB-WEBHOOK-UNSTORABLE, lengths: {message_id: 129}, status: 400, names: message_id}
- {id: nul-in-content, clause: CB-WEBHOOK-UNSTORABLE, set: {content: "a\0"}, status: 400, names: content}
- {id: nul-in-reply-to, clause: CB-WEBHOOK-UNSTORABLE, set: {reply_to: "a\0"}, status: 400, names: reply_to}
