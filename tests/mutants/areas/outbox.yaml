# Claiming, ordering and retrying callbacks.
- id: claim-in-a-subquery
  fault: C2
  says: The claim is D-02's `id IN (SELECT … LIMIT n)`, which the planner may run again for each row.
  edits:
    - {file: outbox/store.py, old: 'among(row.id, chosen.correlate(None))', new: 'row.id.in_(chosen.correlate(None))'}
  fails:
    callbacks/claims::test_no_claim_exceeds_its_limit_even_under_stale_statistics: [CB-CLAIM-LIMIT]

- id: claim-ignores-platform
  fault: D-02
  says: A worker claims the events of every platform.
  edits:
    - {file: outbox/store.py, old: 'due = (lane, ', new: 'due = ('}
  fails:
    callbacks/claims::test_a_claim_leaves_alone[another-platform]: [CB-CLAIM-PLATFORM]

- id: claim-takes-dead-letters
  fault: D-02
  says: A worker claims whatever is neither claimed nor delivered.
  edits:
    - {file: outbox/store.py, old: 'row.status.in_(WAITING)', new: 'row.status.in_([*WAITING, Status.DEAD_LETTER.sql])'}
  fails:
    callbacks/claims::test_a_claim_leaves_alone[dead-letter]: [CB-CLAIM-DUE]

- id: claim-is-due-early
  fault: D-02
  says: An event is claimed five seconds before it is due.
  edits:
    - file: outbox/store.py
      old: 'row.next_attempt_at <= func.now()'
      new: 'row.next_attempt_at <= func.now() + timedelta(seconds=5)'
  fails:
    callbacks/delivery::test_a_retry_is_not_sent_early: [CB-RETRY-SCHEDULE]

- id: claim-takes-any-pending
  fault: D-02
  says: Only a retry has to be due.
  edits:
    - file: outbox/store.py
      old: 'row.next_attempt_at <= func.now()'
      new: '(row.next_attempt_at <= func.now()) | (row.status == Status.PENDING.sql)'
  fails:
    callbacks/claims::test_a_claim_leaves_alone[pending-but-not-due]: [CB-CLAIM-DUE]

- id: claim-in-no-order
  fault: D-02
  says: The claim has no ORDER BY.
  edits:
    - {file: outbox/store.py, old: "            .order_by(row.next_attempt_at)\n", new: ''}
  fails:
    callbacks/claims::test_the_events_that_have_been_due_longest_are_claimed_first: [CB-CLAIM-ORDER]

- id: claim-newest-first
  fault: D-02
  says: The claim takes what fell due last.
  edits:
    - {file: outbox/store.py, old: '.order_by(row.next_attempt_at)', new: '.order_by(row.next_attempt_at.desc())'}
  fails:
    callbacks/claims::test_the_events_that_have_been_due_longest_are_claimed_first: [CB-CLAIM-ORDER]

- id: claim-in-order-of-creation
  fault: D-02
  says: The claim goes by when an event was made, and not by when it fell due.
  edits:
    - {file: outbox/store.py, old: '.order_by(row.next_attempt_at)', new: '.order_by(row.created_at)'}
  fails:
    callbacks/claims::test_the_events_that_have_been_due_longest_are_claimed_first: [CB-CLAIM-ORDER]

- id: claim-takes-one-too-many
  fault: D-02
  says: The claim's LIMIT is off by one.
  edits:
    - {file: outbox/store.py, old: 'token=token, limit=limit,', new: 'token=token, limit=limit + 1,'}
  fails:
    callbacks/claims::test_no_claim_exceeds_its_limit_even_under_stale_statistics: [CB-CLAIM-LIMIT]

- id: claim-keeps-the-old-time
  fault: D-02
  says: A claim does not set updated_at, so that of an old event has expired at once.
  edits:
    - file: outbox/store.py
      old: "attempt_count=row.attempt_count + 1,\n                updated_at=func.now(),"
      new: 'attempt_count=row.attempt_count + 1,'
  fails:
    callbacks/claims::test_an_event_is_claimed_before_it_is_sent: [CB-CLAIM-STATUS]

- id: sweep-every-five-minutes
  fault: C2
  says: Expired claims are looked for every 300 seconds.
  edits:
    - {file: callbacks/settings.py, old: 'sweep_interval_sec: Seconds = 30', new: 'sweep_interval_sec: Seconds = 300'}
  fails:
    callbacks/timers::test_an_expired_claim_is_released_by_the_next_sweep: [CB-TIMER-SWEEP]

- id: timers-ten-times-too-long
  fault: docs/callback-protocol.md §6
  says: The default poll and timeout have one zero too many.
  edits:
    - {file: callbacks/settings.py, old: 'Milliseconds = 5000', new: 'Milliseconds = 50000'}
    - {file: callbacks/settings.py, old: 'Milliseconds = 3000', new: 'Milliseconds = 30000'}
  fails:
    callbacks/timers::test_an_event_that_nothing_announces_is_found_by_the_next_poll: [CB-TIMER-POLL]
    callbacks/timers::test_a_try_that_gets_no_answer_fails_at_its_timeout: [CB-TIMER-TIMEOUT]

- id: fourth-wait-is-short
  fault: docs/callback-protocol.md §6
  says: The default schedule's last wait in use is 30 seconds.
  edits:
    - {file: callbacks/settings.py, old: '(10, 30, 60, 300, 900)', new: '(10, 30, 60, 30, 900)'}
  fails:
    callbacks/delivery::test_each_failure_waits_its_turn_of_the_schedule: [CB-RETRY-SCHEDULE]

- id: claims-the-claimed
  fault: D-02
  says: A worker takes events that another is sending.
  edits:
    - {file: outbox/relay.py, old: '_HAND_BACK_SECONDS = 2', new: "_HAND_BACK_SECONDS = 2\n_WORKER = uuid4()"}
    - {file: outbox/relay.py, old: '_unanswered_claim = uuid4()', new: '_unanswered_claim = _WORKER'}
    - file: outbox/store.py
      old: '.where(*due, row.suspect == '
      new: '.where(lane, due[1] | (row.claim_token != token), *due[2:], row.suspect == '
  fails:
    callbacks/workers::test_a_worker_leaves_alone_what_another_is_sending: [CB-CLAIM-ONCE]

- id: claims-hang-for-ever
  fault: D-02
  says: The claim of a worker that died is never released.
  edits:
    - {file: outbox/relay.py, old: 'while stale := await', new: 'while stale := [] and await'}
  fails:
    callbacks/lifecycle::test_an_event_whose_worker_dies_between_claim_and_send_is_delivered: [CB-CLAIM-RECLAIMED]
  waits_for: outstanding events

- id: claims-expire-early
  fault: D-02
  says: A claim is released after four minutes.
  edits:
    - {file: callbacks/settings.py, old: 'claim_timeout_sec: Seconds = 300', new: 'claim_timeout_sec: Seconds = 240'}
  fails:
    callbacks/claims::test_a_claim_is_released_just_after_its_timeout_and_not_just_before: [CB-CLAIM-TIMEOUT]

- id: write-back-without-a-fence
  fault: C4
  says: A write-back checks the status alone, and so passes while a successor holds the claim.
  edits:
    - {file: outbox/store.py, old: ', still_held)', new: ', row.status == Status.CLAIMING.sql)'}
  fails:
    callbacks/workers::test_a_zombies_late_failure_is_refused[is-still-sending]: [CB-CLAIM-FENCE]

- id: poison-takes-its-batch
  fault: C4
  says: An event whose claim expired is tried again along with others.
  edits:
    - {file: outbox/policy.py, old: 'suspect = outcome is EXPIRED', new: 'suspect = False'}
  fails:
    callbacks/lifecycle::test_an_event_that_kills_its_worker_is_dead_lettered_alone: [CB-CLAIM-POISON]

- id: database-closes-first
  fault: C7
  says: At SIGTERM the database is closed while the relays still need it.
  edits:
    - {file: outbox/relay.py, old: '        listener.cancel()', new: "        listener.cancel()\n        relays[0].db.is_closed = True"}
    - file: db/connection.py
      old: '        pooled = await'
      new: |2-
                if getattr(self, "is_closed", False):
                    raise RuntimeError("database is closed")
                pooled = await
    - file: outbox/relay.py
      old: '                failures += 1'
      new: |2-
                        if self._stopping:
                            return log.warning(str(error))
                        failures += 1
  fails:
    callbacks/lifecycle::test_a_service_stops_without_using_a_closed_database: [CB-STOP-CLEAN]
    callbacks/lifecycle::test_a_stopping_worker_finishes_what_it_is_sending: [CB-STOP-DRAINS]

- id: reply-comes-first
  fault: D-04
  says: The sender has a message's events in the wrong order.
  edits:
    - {file: callbacks/ordering.py, old: 'enumerate(drafts, first)', new: 'enumerate(drafts[::-1], first)'}
  fails:
    callbacks/delivery::test_a_conversations_events_arrive_in_order: [CB-ORDER-FLOW]

- id: two-events-swapped
  fault: C6
  says: Two neighbours change places, as when their times tie. A receiver that sorted would hide it.
  edits:
    - file: callbacks/ordering.py
      old: 'enumerate(drafts, first)'
      new: 'enumerate([drafts[0], drafts[2], drafts[1], *drafts[3:]], first)'
  fails:
    callbacks/delivery::test_a_conversations_events_arrive_in_order: [CB-ORDER-FLOW]

- id: retry-is-overtaken
  fault: C3
  says: A conversation goes on while one of its events waits for a retry.
  edits:
    - {file: callbacks/ordering.py, old: 'done.status.in_(FINISHED), ', new: ''}
  fails:
    callbacks/delivery::test_nothing_overtakes_an_event_that_waits_for_its_retry: [CB-ORDER-RETRIES]

- id: any-event-is-claimable
  fault: C3
  says: As in D-02, workers claim whatever is due, and send a conversation's events side by side.
  edits:
    - {file: callbacks/ordering.py, old: 'platform, _event.is_head)', new: 'platform)'}
  fails:
    callbacks/workers::test_order_holds_across_workers_and_their_retries: [CB-ORDER-WORKERS]

- id: retry-blocks-everyone
  fault: C3
  says: Order is kept by sending nothing while any event waits for a retry.
  edits:
    - file: callbacks/ordering.py
      old: '        super().__init__(_event.platform, platform, _event.is_head)'
      new: |2-
                other = platform_event.alias().c
                waits = exists().where(other.status == Status.RETRYING.sql, other.next_attempt_at > func.now())
                super().__init__(_event.platform, platform, _event.is_head, ~waits)
  fails:
    callbacks/delivery::test_a_blocked_conversation_delays_no_other: [CB-ORDER-ISOLATION]
  waits_for: outstanding events

- id: dead-letter-blocks
  fault: C3
  says: A conversation waits for ever behind its dead letter.
  edits:
    - {file: callbacks/ordering.py, old: 'done.status.in_(FINISHED)', new: 'done.status == Status.DELIVERED.sql'}
  fails:
    callbacks/delivery::test_a_dead_letter_lets_its_conversation_go_on: [CB-DEAD-RELEASES]
  waits_for: outstanding events

- id: new-id-for-each-try
  fault: C8
  says: A retry has a new event_id, so the receiver cannot recognise it.
  edits:
    - {file: callbacks/events.py, old: '"event_id": event.id', new: '"event_id": event.claim_token'}
  fails:
    callbacks/delivery::test_the_receivers_answer_decides[500]: [CB-RETRY-OUTCOME]

- id: follows-redirects
  fault: docs/callback-protocol.md §6
  says: A redirect is followed, and the other page's 200 counts as a delivery.
  edits:
    - {file: callbacks/delivery.py, old: 'allow_redirects=False', new: 'allow_redirects=True'}
  fails:
    callbacks/delivery::test_the_receivers_answer_decides[302]: [CB-RETRY-REDIRECT]

- id: failures-counted-from-zero
  fault: docs/callback-protocol.md §6
  says: Each failure is counted one short, in the schedule, the limit and the attempt rows.
  edits:
    - {file: outbox/policy.py, old: 'self._wait(event.attempt_count)', new: 'self._wait(max(1, event.attempt_count - 1))'}
    - {file: outbox/policy.py, old: '>= self.max_attempts', new: '> self.max_attempts'}
    - {file: callbacks/ordering.py, old: '"attempt_no": done.attempt_count', new: '"attempt_no": done.attempt_count - 1'}
  fails:
    callbacks/delivery::test_each_failure_waits_its_turn_of_the_schedule: [CB-RETRY-SCHEDULE]
    callbacks/delivery::test_an_event_that_runs_out_of_tries_is_a_dead_letter: [CB-DEAD-LETTER]
    callbacks/delivery::test_every_try_is_recorded_and_a_retry_says_why: [CB-RETRY-RECORDS]
