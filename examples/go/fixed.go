package main

import (
	"net/http"
	"time"
)

// fixed has the ADR's fixes, and what they still lacked: one transaction, an order and a fence.
type fixed struct{}

// One transaction, and one at a time for each user, so that a conversation's positions are in order of commit.
func (fixed) accept(m message) (outcome, error) {
	tx, err := db.Begin()
	if err != nil {
		return outcome{}, err
	}
	defer tx.Rollback()
	s := steps{on: tx}
	s.run(nil, `select pg_advisory_xact_lock(hashtext($1), hashtext($2))`, m.Channel, m.OpenID)
	o := s.findSession(m)
	if m.ID == "" || s.run(nil, `insert into cs_message_dedup values ($1, $2, $3) on conflict do nothing returning 1`, m.Channel, m.ID, m.OpenID) {
		s.process(m, &o)
		s.enqueue(m, o)
	}
	if s.err != nil {
		return o, s.err
	}
	return o, tx.Commit()
}

// Only the first unfinished event of a conversation can be claimed. The envelope is that of the row before the claim.
const claim = `with event as materialized (
		select * from cs_platform_event_outbox head
		where platform = 'sub2api' and status in ('pending', 'retrying') and next_attempt_at <= now() and not exists (
			select from cs_platform_event_outbox
			where session_id = head.session_id and position < head.position and status in ('pending', 'claiming', 'retrying'))
		order by next_attempt_at limit 1 for update skip locked)
	update cs_platform_event_outbox claimed set status = 'claiming', updated_at = now()
	from event where claimed.id = event.id returning ` + envelope

const expired = `select ` + envelope + ` from cs_platform_event_outbox event
	where status = 'claiming' and updated_at < now() - interval '5 minutes' limit 1`

// An expired claim counts as a failed try, so the count tells a late sender that the event is no longer its own.
const fence = `status = 'claiming' and attempt_count = ($1::jsonb->>'attempt_count')::int`

var noRedirects = &http.Client{
	Timeout:       time.Minute,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// One event is claimed at a time, so one that kills its sender costs no other event a try.
func (fixed) sendDue() error {
	s := steps{on: db}
	for body := ""; s.err == nil; {
		if s.run(&body, expired) {
			s.record(body, 0, "the claim expired", fence)
		} else if s.run(&body, claim) && s.err == nil {
			status, failure := post(noRedirects, body)
			s.record(body, status, failure, fence)
		} else {
			break
		}
	}
	return s.err
}
