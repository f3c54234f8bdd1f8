- id: EV-EFFECT-1
  source: M-AI-05 §5
  level: frozen
  says: A successful evaluation has one result. A failed one has no result, focus item, artifact or card.
  covers: [§5 AiAnalysisResult]
  advice: Write products only in the projector, after validation.
- id: EV-EFFECT-2
  source: M-AI-05 §13.1, §13.2
  level: frozen
  says: When the database refuses any of the projector's writes, none of them remains and the job fails.
  covers: [§13.1 steps 1 to 7, §13.2 result fails, §13.2 focus item fails, §13.2 artifact fails,
    §13.2 job update fails]
  advice: Make the result, the focus items, the artifacts and the job's update one transaction, and swallow no error.

- id: EV-FOCUS-1
  source: M-AI-05 §5, §11.2
  level: frozen
  says: >-
    Each weakness, and nothing else, becomes a focus item with Legacy's values and the real base and item. Its title
    is the whole weakness, of up to 500 characters.
  covers: [§5 FocusItem, §11.2 trigger, §11.2 count, §11.2 field mapping]
  advice: Read `knowledgeBaseId` and `knowledgeItemId` from the snapshot. Blind spots make no item.
- id: EV-FOCUS-2
  source: M-AI-05 §11.2
  level: frozen
  says: A user has one focus item for each title and source, however often the weakness comes.
  ruling: "E9: weaknesses are trimmed and de-duplicated, and blank ones dropped"
  covers: [§11.2 idempotence]
  advice: Look for the user's item with that exact title and source before creating one.
- id: EV-FOCUS-3
  source: M-AI-05 §11.2
  level: convention
  says: A recurring weakness reopens its item, and fills in a base that was `unknown`.
  ruling: "E9: reopening"
  advice: Update the existing item's status, and its base only while that is `unknown`.

- id: EV-ART-1
  source: M-AI-05 §6, §13.1
  level: frozen
  says: A job has one artifact for its result and one for each distinct focus item, and none for cards.
  ruling: "E8: option A, so cards are outside the projector"
  covers: [§6 FocusItem, §6 ReviewCard]
  advice: Record the id of each focus item, whether this job created it or found it.
- id: EV-ART-2
  source: M-AI-05 §6
  level: frozen
  says: The result's id is `ar_` and the first 24 characters of the job's id.
  covers: [§6 AiAnalysisResult]
  advice: Derive the id from the job's, so that a second projection meets the first.
- id: EV-ART-3
  source: M-AI-05 §6
  level: safety
  says: A job whose result id collides with another job's never overwrites that result.
  ruling: "E10: 24 characters of a job's id can collide"
  advice: Make the result's upsert conflict on the job's id, not on the result's.
- id: EV-ART-4
  source: M-AI-05 §6
  level: convention
  says: Job ids are random, so that their first 24 characters do not collide.
  ruling: "E10: time-ordered ids collide"
  advice: Use cuid2 or another id with no leading timestamp.

- id: EV-CARD-1
  source: M-AI-05 §5, §12.1, §12.2
  level: frozen
  says: >-
    Each evaluation leads to one cheap-tier call, which is given its whole summary, strengths and weaknesses, and to
    min(3, max(1, weaknesses)) new cards.
  ruling: "E8: surplus cards are dropped"
  covers: [§5 ReviewCard, §5 EventBus, §12.2 option A]
  advice: Publish the completion event once, and cut the model's list to the number that was asked for.
- id: EV-CARD-2
  source: M-AI-05 §12.3
  level: frozen
  says: A card has the model's texts and difficulty and SM-2's starting values, and is due at once.
  covers: [§12.3 frontText, §12.3 backText, §12.3 difficulty, §12.3 status, §12.3 intervalDays, §12.3 easeFactor,
    §12.3 repetitionCount, §12.3 lapseCount, §12.3 scheduleState, §12.3 nextReviewAt]
  advice: Insert cards as active and new, with interval 1, ease 2.5 and both counts 0. Difficulty defaults to normal.
- id: EV-CARD-3
  source: M-AI-05 §12.2, §13.2
  level: frozen
  says: Cards are asked for after the job has succeeded, and a failure to make them changes nothing else.
  covers: [§13.2 card generation fails]
  advice: Make cards in a subscriber to the completion event, never in the executor or the projector.
- id: EV-CARD-4
  source: M-AI-05 §1, §12.2
  level: convention
  says: The completion event is an outbox row with Legacy's payload, and delivering events again changes nothing.
  ruling: "E13: an outbox row with the result, and a receipt with the cards"
  advice: Write the event in the projector's transaction, and a receipt in that of the cards.
