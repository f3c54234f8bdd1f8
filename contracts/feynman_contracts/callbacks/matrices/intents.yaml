# docs/callback-protocol.md §5 step 3. Each of `contents` must resolve to the row's intent; the last shows who wins a tie.
- {id: refund, confidence: 0.99, handoff: true, contents: [申请退款, a REFUND please, 账号被盗，要退款]}
- {id: security, confidence: 0.99, handoff: true, contents: [密钥泄露, 安全问题, 受到攻击, 客服，我被盗了]}
- {id: handoff, confidence: 0.98, handoff: true, contents: [转人工, a Human please, 额度的事找客服]}
- {id: quota, confidence: 0.92, handoff: false, contents: [查额度, 配额多少, token quota]}
- {id: token, confidence: 0.91, handoff: false, contents: [my Tokens, 消耗太快, 用量异常]}
- {id: error, confidence: 0.88, handoff: false, contents: [一直报错, 出现错误, an ERROR, 有异常]}
- {id: general, confidence: 0.65, handoff: false, contents: [今天天气不错]}
