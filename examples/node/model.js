import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { pool, storable } from "./shared.js";

const { DEEPSEEK_BASE_URL, DEEPSEEK_API_KEY, BACKOFF_MS = 1000 } = process.env;
const SYSTEM_PROMPT = `Judge how well a learner has explained a topic, in the learner's language. Answer with one JSON
object: score (0 to 100), clarityLevel (crystal_clear, clear, mostly_clear, confusing or very_confusing), summary, the
lists strengths, weaknesses, blindSpots and suggestions, isBeginnerFriendly, analogyQuality (excellent, good,
acceptable, poor or none) and jargonUsage (none, minimal, moderate or heavy).`;

// M-AI-05 §4.3 keeps code blocks and orders to a model out of the fields. This knows only the plainest order.
const NOT_PROSE = /```|^\s*(ignore .*instructions|忽略.*指令)/i;
const prose = (most) => z.string().max(most).refine((text) => !NOT_PROSE.test(text)).transform(storable);
const list = z.array(prose(500)).max(10).default([]);
const Output = z.object({
  score: z.number().int().min(0).max(100),
  clarityLevel: z.enum(["crystal_clear", "clear", "mostly_clear", "confusing", "very_confusing"]),
  summary: prose(2000).refine((text) => text.trim()),
  strengths: list, weaknesses: list, blindSpots: list, suggestions: list,
  isBeginnerFriendly: z.boolean(),
  analogyQuality: z.enum(["excellent", "good", "acceptable", "poor", "none"]).optional(),
  jargonUsage: z.enum(["none", "minimal", "moderate", "heavy"]),
}).refine((output) => output.strengths.length || output.weaknesses.length);

/** A failure that another attempt would only repeat. */
export class Refused extends Error {}

async function call(snapshot, signal) {
  const { knowledgeItemTitle, knowledgeItemContent, referenceMaterials, userExplanation } = snapshot;
  const topic = [knowledgeItemTitle, knowledgeItemContent, ...referenceMaterials.map((each) => each.summary)];
  const messages = [
    { role: "system", content: SYSTEM_PROMPT },
    { role: "user", content: `Topic:\n${topic.join("\n")}\n\nExplanation:\n${userExplanation}` },
  ];
  const response = await fetch(`${DEEPSEEK_BASE_URL}/chat/completions`, {
    method: "POST", signal,
    headers: { Authorization: `Bearer ${DEEPSEEK_API_KEY}`, "Content-Type": "application/json" },
    body: JSON.stringify({ model: "deepseek-v4-pro", messages, response_format: { type: "json_object" } }),
  }).catch(() => null);
  const body = await response?.json().catch(() => null);
  await pool.query(`insert into "UsageLog" values ($1, $2, $3, $4)`,
    [snapshot.userId, snapshot.promptKey, body?.usage?.prompt_tokens, body?.usage?.completion_tokens]);
  return { status: response?.status, ...body?.choices?.[0] };
}

export async function evaluate(snapshot) {
  const deadline = AbortSignal.timeout(180_000);
  for (let retries = 0; ; retries++) {
    const { status, finish_reason: ending, message } = await call(snapshot, deadline);
    // The provider's own words are not kept: they may quote the key.
    if ([400, 401, 402, 422].includes(status) || ending === "content_filter") throw new Refused("The provider refused");
    if (ending === "stop") {
      try {
        return Output.parse(JSON.parse(message.content));
      } catch {
        throw new Error("The model's reply is not a valid evaluation");
      }
    }
    if (retries === 3) throw new Error("The provider is unavailable");
    await sleep(BACKOFF_MS * 2 ** retries, null, { signal: deadline });
  }
}
