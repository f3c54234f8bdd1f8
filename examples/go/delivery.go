package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

// An event on the wire is its outbox row.
const envelope = `jsonb_strip_nulls(to_jsonb(event) - 'id' - 'position' || jsonb_build_object('event_id', event.id))`

func post(client *http.Client, body string) (status int, failure string) {
	request, err := http.NewRequest("POST", os.Getenv("CALLBACK_URL"), strings.NewReader(body))
	if err != nil {
		return 0, "callback request failed: " + err.Error()
	}
	timestamp := fmt.Sprint(time.Now().Unix())
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-CS-Timestamp", timestamp)
	request.Header.Set("X-CS-Signature", sign(os.Getenv("CALLBACK_SECRET"), timestamp, []byte(body)))
	response, err := client.Do(request)
	if err != nil {
		return 0, "callback request failed: " + err.Error()
	}
	if response.Body.Close(); response.StatusCode/100 != 2 {
		failure = fmt.Sprint("callback returned status ", response.StatusCode)
	}
	return response.StatusCode, failure
}

// record writes how a try ended, if the event still meets the guard. The third failure makes a dead letter.
func (s *steps) record(body string, status int, failure, guard string) {
	s.run(nil, `with event as (
			update cs_platform_event_outbox set
				status = case when $3 = '' then 'delivered' when attempt_count < 2 then 'retrying' else 'dead_letter' end,
				attempt_count = attempt_count + ($3 <> '')::int, last_error = coalesce(nullif($3, ''), last_error),
				next_attempt_at = now() + case attempt_count when 0 then interval '10 s' else interval '30 s' end,
				delivered_at = case when $3 = '' then now() end, updated_at = now()
			where id = ($1::jsonb->>'event_id')::uuid and `+guard+` returning *),
		attempt as (
			insert into cs_platform_event_delivery_attempts select id, attempt_count + ($3 = '')::int, nullif($2, 0) from event)
		insert into cs_platform_event_dead_letters
		select id, event_type, attempt_count, last_error from event where status = 'dead_letter' on conflict do nothing`,
		body, status, failure)
}
