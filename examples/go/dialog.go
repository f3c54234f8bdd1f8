package main

import (
	"database/sql"
	"encoding/json"
	"regexp"
	"time"
)

type message struct {
	ID          string     `json:"message_id"`
	Channel     string     `json:"channel"`
	OpenID      string     `json:"open_id"`
	Content     string     `json:"content"`
	UserID      string     `json:"user_id"`
	ContentType string     `json:"content_type"`
	ReplyTo     string     `json:"reply_to"`
	Timestamp   *time.Time `json:"timestamp"`
}

type intent struct {
	name, keywords string
	confidence     float64
	handoff        bool
}

var intents = []intent{
	{"refund", "退款|refund", 0.99, true}, {"security", "泄露|安全|被盗|攻击", 0.99, true},
	{"handoff", "人工|客服|human", 0.98, true}, {"quota", "额度|配额|quota", 0.92, false},
	{"token", "token|消耗|用量", 0.91, false}, {"error", "报错|错误|error|异常", 0.88, false}, {"general", "", 0.65, false},
}

type outcome struct {
	intent
	session string
	ticket  *string
}

// steps runs statements on the pool or in a transaction, and stops at the first error.
type steps struct {
	on interface {
		Query(string, ...any) (*sql.Rows, error)
	}
	err error
}

// run says whether there was a row, whose one column it scans into `into`.
func (s *steps) run(into any, query string, args ...any) (found bool) {
	var rows *sql.Rows
	if s.err != nil {
		return false
	} else if rows, s.err = s.on.Query(query, args...); s.err != nil {
		return false
	}
	for s.err == nil && rows.Next() {
		if found = true; into != nil {
			s.err = rows.Scan(into)
		}
	}
	if rows.Close(); s.err == nil {
		s.err = rows.Err()
	}
	return found
}

func (s *steps) findSession(m message) (o outcome) {
	if !s.run(&o.session, `select id from cs_sessions where channel = $1 and open_id = $2`, m.Channel, m.OpenID) {
		s.run(&o.session, `insert into cs_sessions (channel, open_id) values ($1, $2) returning id`, m.Channel, m.OpenID)
	}
	return o
}

func (s *steps) process(m message, o *outcome) {
	for _, o.intent = range intents {
		if matches, _ := regexp.MatchString("(?i)"+o.keywords, m.Content); matches {
			break
		}
	}
	status := "idle"
	if o.handoff {
		status = "handoff"
		s.run(&o.ticket, `insert into cs_tickets (session_id, handoff_reason, context_snapshot) values ($1, $2, $3) returning id`,
			o.session, o.name, encode(m))
	}
	s.run(nil, `update cs_sessions set status = $2, turn_count = turn_count + 1 where id = $1`, o.session, status)
	s.run(nil, `insert into cs_audit_logs values ('message_processed', $1, 'process', $2, $3)`,
		o.session, m.OpenID, encode(object{"intent": o.name}))
}

func (s *steps) enqueue(m message, o outcome) {
	events := [][]any{
		{"message.received", object{"channel": m.Channel, "open_id": m.OpenID, "user_id": m.UserID,
			"content": m.Content, "content_type": m.ContentType, "reply_to": m.ReplyTo}},
		{"message.processing", object{"session_id": o.session}},
		{"intent.resolved", object{"intent": o.name, "confidence": o.confidence}},
	}
	if o.handoff {
		events = append(events, []any{"handoff.triggered", object{"priority": "P1", "reason": o.name}},
			[]any{"ticket.created", object{"ticket_id": o.ticket}})
	}
	events = append(events, []any{"reply.generated", object{"reply": "您的消息已收到。"}})
	s.run(nil, `insert into cs_platform_event_outbox (event_type, payload, session_id, ticket_id, source_message_id)
		select event->>0, event->1, $2, $3, nullif($4, '') from jsonb_array_elements($1) event`,
		encode(events), o.session, o.ticket, m.ID)
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
