# M-AI-05 §8: for each lifecycle status, the stored and the public `status`, what a duplicate is told (E3),
# and which columns are filled in.
- {id: queued,
   clause: EV-STATE-1, state: queued, status: pending, duplicate: queued,
   set: [], unset: [started_at, finished_at]}
- {id: running,
   clause: EV-STATE-1, state: running, status: processing, duplicate: processing,
   set: [], unset: [finished_at]}
- {id: succeeded,
   clause: EV-STATE-1, state: succeeded, status: completed, duplicate: completed,
   set: [finished_at, validated_output, output_hash], unset: []}
- {id: failed,
   clause: EV-STATE-1, state: failed, status: failed, duplicate: failed,
   set: [error_message], unset: [validated_output]}
- {id: cancelled,
   clause: EV-STATE-2, state: cancelled, status: failed, duplicate: failed, set: [], unset: [validated_output]}
- {id: legacy queued,
   clause: EV-LEGACY-2, engine: legacy, state: queued, status: pending,
   set: [queued_at], unset: [started_at, finished_at]}
- {id: legacy running,
   clause: EV-LEGACY-2, engine: legacy, state: running, status: processing, set: [started_at], unset: [finished_at]}
- {id: legacy succeeded,
   clause: EV-LEGACY-2, engine: legacy, state: succeeded, status: completed, set: [finished_at], unset: []}
- {id: legacy failed,
   clause: EV-LEGACY-2, engine: legacy, state: failed, status: failed, set: [error_message], unset: []}
