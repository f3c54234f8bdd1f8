# docs/callback-protocol.md §6. In a payload, $name is that member of the message or its acknowledgement, and $text any text.
- id: ordinary
  content: 查额度
  ticket: false
  events:
    message.received: &received
      {channel: $channel, open_id: $open_id, user_id: "", content: $content, content_type: "", reply_to: ""}
    message.processing: {session_id: $session_id}
    intent.resolved: {intent: quota, confidence: 0.92}
    reply.generated: {reply: $text}
- id: handoff
  content: 我要退款
  ticket: true
  events:
    message.received: *received
    message.processing: {session_id: $session_id}
    intent.resolved: {intent: refund, confidence: 0.99}
    handoff.triggered: {priority: P1, reason: refund}
    ticket.created: {ticket_id: $ticket_id}
    reply.generated: {reply: $text}
