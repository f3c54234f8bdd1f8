# M-AI-05 §15.3c and E6: a job of the engine `made_by` reaches a state. Then the same request goes to the other engine.
# `replies` are the model's, and `held` keeps the job in its call. The state `queued` has checks of its own.
- {id: running, clause: EV-IDEM-6, made_by: unified, state: running, held: true}
- {id: running its second attempt,
   clause: EV-IDEM-6, made_by: unified, state: running, replies: [{content: '{}'}], held: true}
- {id: succeeded, clause: EV-IDEM-6, made_by: unified, state: succeeded}
- {id: failed at once, clause: EV-IDEM-6, made_by: unified, state: failed, replies: [{status: 400}]}
- {id: failed in every attempt, clause: EV-IDEM-6, made_by: unified, state: failed, replies: [{content: '{}'}]}
- {id: failed under a submissionId,
   clause: EV-IDEM-6, made_by: unified, state: failed, replies: [{status: 400}], fields: {submissionId: sub-1}}
- {id: cancelled, clause: EV-ROLLBACK-2, made_by: unified, state: cancelled, held: true}
- {id: legacy running, clause: EV-IDEM-6, made_by: legacy, state: running, held: true}
- {id: legacy succeeded, clause: EV-IDEM-6, made_by: legacy, state: succeeded}
- {id: legacy failed, clause: EV-IDEM-6, made_by: legacy, state: failed, replies: [{status: 400}]}
