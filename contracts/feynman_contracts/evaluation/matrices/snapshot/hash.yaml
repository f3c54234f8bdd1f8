# M-AI-05 §3.4: the same user submits to two databases, the second time with this difference.
- {id: keys in another order, reverse_keys: true, equal: true}
- {id: another second, later: true, equal: true}
- {id: padded texts, pad: " \t\r\n\u3000\uFEFF", equal: true}
- {id: references stored in another order, reverse_references: true, equal: true}
- {id: another title, append: {knowledgeItemTitle: 二}, equal: false}
- {id: another content, append: {knowledgeItemContent: 。}, equal: false}
- {id: another explanation, append: {userExplanation: 。}, equal: false}
- {id: a character that trim keeps, append: {userExplanation: "\x85"}, equal: false}
