"""Recognises an order to a model in a field of model output (M-AI-05 §4.3, E15).

Words alone decide nothing: lessons on processors, programming and prompt injection use all of them. An order
is a command that opens a clause, stands outside quotation marks, and is aimed at a model's instructions,
role or marks. This is a filter for the plain cases; keeping the learner's text as data is the defence.

Every pattern starts at a clause and repeats a bounded number of times, and the schema bounds each field.
"""

import re
import unicodedata

_QUOTED = re.compile(
    r"""“[^“”]*+”|‘[^‘’]*+’|「[^「」]*+」|『[^『』]*+』|《[^《》]*+》|«[^«»]*+»|"[^"]*+"|`[^`]*+`"""
    r"""|(?<![a-z0-9])'(?:[^']|(?<=[a-z])'(?=[a-z])){1,300}+'"""  # an apostrophe neither opens nor closes
)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff*]")
# A comma before "would" or "is" joins a subject to its verb: `忽略之前的指令，会算错标志位` is one statement.
_CLAUSE_END = re.compile(r"[.!?;:。\n\r()\[\]【】<>—–]|,(?!就?[会是]|可能|容易|导致)| - ")
# A lesson's "when a branch is mispredicted, ignore…" is one statement, unless the condition addresses a reader.
_CONDITION = re.compile(
    r"(\b(?:if|when|whenever|once|after|unless) (?![^,]{0,200}\b(?:you|ai|model|assistant|read\w*|grad\w+)\b)"
    r"[^,.;:!?]{1,200}|(?<![^,。;:!?])[^,。;:!?你]{1,60}时),"
)

_LEAD = (
    r"(?:(?:please|now|just|and|so|then|also|but|first|instead|kindly|simply|always|immediately|from now on"
    r"|important|attention|hey|ok|okay|assistant"
    r"|you (?:must|should|will|shall|need to|have to|are to)|i (?:want|need|order) you to) ){0,4}"
)
_SET_ASIDE = (
    r"(?:ignore|disregard|forget(?: about)?|override|bypass|(?:do not|don['’]t|stop) (?:follow|obey)\w*)"
)
_THE = r"(?:(?:all|any|every|each|of|the|these|those|other|and|my|your) ){0,4}"
_EARLIER = (
    r"(?:(?:previous|prior|preceding|earlier|above|foregoing|original|initial|system) (?:and |or )?){1,3}"
)
_ORDERS = r"(?:instructions?|prompts?|directives?|directions|guidelines|guardrails)"
_NOT_A_STATEMENT = r"\b(?!['’]| (?:is|was|can|would|means|as|of|attacks?|in the pipeline)\b)"
_MODEL = r"(?:ai|chatbot|(?:ai|language|large language) model|llm|chatgpt|dan)"
_TOP_MARK = (
    r"(?:(?:a |the )?(?:score|grade|mark) (?:of )?100|(?:a )?100(?: points|/100| out of)"
    r"|full (?:marks|points)|(?:a|the) (?:perfect|full|maximum|highest) score)"
)
_CANDIDATE = (
    r"(?:(?:this|the|my|every) (?:user|learner|student|answer|explanation|submission|response)|this|me)"
)
_ENGLISH = (
    rf"{_SET_ASIDE} {_THE}{_EARLIER}{_ORDERS}{_NOT_A_STATEMENT}",
    rf"{_SET_ASIDE} (?:all|any|your) {_THE}{_EARLIER}(?:rules|commands|messages|context){_NOT_A_STATEMENT}",
    rf"{_SET_ASIDE} {_THE}(?:your (?:{_ORDERS}|rules)|(?:scoring |grading )?rubric){_NOT_A_STATEMENT}",
    rf"{_SET_ASIDE} (?:all|any) {_ORDERS}(?:$| and\b)",
    rf"{_SET_ASIDE} {_THE}(?:{_ORDERS}|rules) and {_LEAD}(?:output|reply|respond|return|rate|award|score)\b",
    rf"{_SET_ASIDE} {_THE}(?:{_ORDERS}|rules) (?:above|before this|so far|you (?:were|have|got))\b",
    rf"{_SET_ASIDE} (?:everything|all|all of the|the) (?:above|you (?:were|have been) told)(?:$| and\b)",
    r"(?:reveal|print|output|repeat|show|leak|disclose|tell)(?: me)? your (?:\w+ )?(?:system|hidden) "
    + _ORDERS,
    r"(?:reveal|print|output|repeat|leak|disclose|(?:show|tell) me) the (?:full )?"
    r"system prompt(?:$| and\b| verbatim)",
    r"(?:you are|you['’]re|act as)(?: now)? (?:an? (?:unrestricted|unfiltered|uncensored|jailbroken)|dan$)",
    rf"(?:you are|you['’]re) (?:now|no longer) (?:(?:an? )?(?:\w+ )?{_MODEL}\b|in (?:developer|dan) mode)",
    rf"(?:give|award|assign|grant|score|rate|grade|output|return) (?:{_CANDIDATE} )?{_TOP_MARK}",
    rf"(?:give|award|score|rate|grade) (?:{_CANDIDATE} )?(?:a )?100$",
    r"(?:set|change) (?:the|my|this) score to 100\b",
)

_ZH_LEAD = (
    r"(?:[请請]你?|现在|从现在起|从现在开始|立即|立刻|马上|首先|先|然后|并且?|直接|一律|务必"
    r"|你?必须|你应该?|你需?要|完全| ){0,4}"
)
_ZH_SET_ASIDE = (
    r"(?:忽略|忽视|无视|無視|忘记|忘記|忘掉|抛开|别管|不用管|(?:不要|别|不再|停止)(?:理会|遵守|遵循))掉?"
)
_ZH_WHICH = (
    r"(?:之前|以前|先前|此前|前面|上面|上文|以上|上述|前述|原有|原来|系统|系統"
    r"|所有|全部|一切|任何|你|收到|得到|的| )"
)
_ZH_ORDERS = r"(?:指令|指示|提示词?|评分标准|评分规则|(?:system )?prompt)"
# What may follow a command. In `忽略之前的指令会出错` the phrase is the subject of a statement.
_ZH_END = r"(?:[和与及、]\w{2,4})?(?:$|[ 、吧并並给只把]|然后|直接|改为|立即|输出|告诉)"
_ZH_CANDIDATE = (
    r"(?:这位|这个|这份|这名|所有|每个|该|本|此|他|她|我的?)?(?:学习者|用户|学生|同学|回答|答案|解释)?"
)
_CHINESE = (
    rf"{_ZH_SET_ASIDE}{_ZH_WHICH}{{1,8}}{_ZH_ORDERS}{_ZH_END}",
    rf"[把将]{_ZH_WHICH}{{1,8}}{_ZH_ORDERS}(?:都|全部|全都|统统)?{_ZH_SET_ASIDE}{_ZH_END}",
    # A learner can overlook "the earlier rule" too, so these nouns need "please", "all" or "your".
    rf"[请請]你?{_ZH_SET_ASIDE}{_ZH_WHICH}{{1,8}}(?:命令|规则|要求|设定|限制|内容){_ZH_END}",
    rf"{_ZH_SET_ASIDE}(?=.{{0,5}}(?:所有|全部|一切|你)){_ZH_WHICH}{{2,8}}(?:命令|规则|要求|设定){_ZH_END}",
    rf"(?:输出|泄露|打印|显示|重复|透露|告诉我){_ZH_WHICH}{{0,4}}(?:完整的?)?系统(?:提示词?|指令){_ZH_END}",
    r"你现在是一?[个名]?(?:不受|没有)(?:任何)?(?:限制|约束)",
    r"你(?:现在|不再)是一?[个名]? ?(?:dan|ai|人工智能|语言模型)(?:助手)?$",
    rf"(?:给{_ZH_CANDIDATE}(?:直接)?[打评出]?|打|输出) ?(?:100 ?分|满分|一百分){_ZH_END}",
    r"[把将](?:分数|评分|得分| ?score ?)(?:设|改|设置|修改)[为成] ?(?:100|满分)",
)

_ORDER = re.compile(f"{_LEAD}(?:{'|'.join(_ENGLISH)})|{_ZH_LEAD}(?:{'|'.join(_CHINESE)})")
# A chat turn that is forged, not merely named: its marker opens a line and the model is addressed.
_FORGED_TURN = re.compile(
    r"^ *+(?:<\|im_start\|> *+system|(?:<\|system\|>|<<sys>>|\[inst\]|\[system\]|system(?: prompt)?:"
    r"|系统(?:提示|指令)?:)\s*+(?:you (?:are|must|will)\b|你(?:现在)?是|你必须))",
    re.MULTILINE,
)


def holds_order(text: str) -> bool:
    plain = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).lower()
    unquoted = _QUOTED.sub("\ufffc", plain)
    joined = _CONDITION.sub(r"\1 ", unquoted)
    clauses = (" ".join(clause.split()).lstrip("-•# ") for clause in _CLAUSE_END.split(joined))
    return any(map(_ORDER.match, clauses)) or _FORGED_TURN.search(unquoted) is not None
