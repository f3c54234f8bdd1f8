from feynman_engine.llm.prompt import Prompt
from feynman_engine.llm.settings import LlmSettings

KEY = "sk-planted-key"
PROMPT = Prompt("test", "1.0.0", "Answer in json.", "叶子像厨房")


def llm_settings(**changes):
    defaults = {
        "deepseek_base_url": "http://model.invalid",
        "deepseek_api_key": KEY,
        "llm_backoff_seconds": 0,
    }
    return LlmSettings(**defaults | changes)


def completion(content, finish_reason="stop"):
    return {
        "choices": [{"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}]
    }


def ask(gateway, tier="primary"):
    return gateway.generate(PROMPT, tier=tier, user_id="u1", job_id="j1")
