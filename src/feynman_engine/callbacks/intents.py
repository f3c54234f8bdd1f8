"""What a message is about, by keyword. The first intent that matches wins."""

from dataclasses import dataclass

HANDOFF_PRIORITY = "P1"
_HANDOFF_REPLY = "已为您转接人工客服，请稍候。"


@dataclass(frozen=True)
class Intent:
    name: str
    confidence: float
    keywords: tuple[str, ...]
    reply: str = _HANDOFF_REPLY

    @property
    def hands_off(self) -> bool:
        return self.reply == _HANDOFF_REPLY


_INTENTS = (
    Intent("refund", 0.99, ("退款", "refund")),
    Intent("security", 0.99, ("泄露", "安全", "被盗", "攻击")),
    Intent("handoff", 0.98, ("人工", "客服", "human")),
    Intent("quota", 0.92, ("额度", "配额", "quota"), "您可以在控制台查看剩余额度和配额上限。"),
    Intent("token", 0.91, ("token", "消耗", "用量"), "每次请求的 token 用量都可以在控制台查到。"),
    Intent(
        "error", 0.88, ("报错", "错误", "error", "异常"), "请发来出错时间、请求 ID 和复现步骤，我们会排查。"
    ),
)
_GENERAL = Intent("general", 0.65, (), "您的消息已收到，我们会尽快答复。")


def classify(content: str) -> Intent:
    lowered = content.lower()
    return next((intent for intent in _INTENTS if any(word in lowered for word in intent.keywords)), _GENERAL)
