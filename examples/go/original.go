package main

import (
	"net/http"
	"time"

	"github.com/lib/pq"
)

// original is the service before D-01 to D-04.
type original struct{}

// Each step commits by itself. A message that was seen before skips the dialog, and goes on to its events.
func (original) accept(m message) (outcome, error) {
	s := steps{on: db}
	o := s.findSession(m)
	if m.ID == "" || s.run(nil, `insert into cs_message_dedup values ($1, $2) on conflict do nothing returning 1`, m.Channel, m.ID) {
		s.process(m, &o)
	}
	s.enqueue(m, o)
	return o, s.err
}

// One batch of whatever is due, read with no claim and sent one by one.
func (original) sendDue() error {
	s := steps{on: db}
	var batch pq.StringArray
	s.run(&batch, `select array(select `+envelope+` from cs_platform_event_outbox event
		where platform = 'sub2api' and status in ('pending', 'retrying') and next_attempt_at <= now()
		order by next_attempt_at, created_at limit 20)`)
	for i := 0; i < len(batch) && s.err == nil; i++ {
		status, failure := post(&http.Client{Timeout: time.Minute}, batch[i])
		s.record(batch[i], status, failure, "true")
	}
	return s.err
}
