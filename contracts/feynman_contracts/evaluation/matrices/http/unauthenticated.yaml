# The token that is sent, to the submit route and to the status route.
- {id: no token, clause: EV-HTTP-3, token: none}
- {id: not a token, clause: EV-HTTP-3, token: garbage}
- {id: a wrong signature, clause: EV-HTTP-3, token: forged}
- {id: no signature, clause: EV-HTTP-3, token: unsigned}
- {id: expired, clause: EV-HTTP-3, token: signed, claims: {exp: 1000000000}}
- {id: no subject, clause: EV-HTTP-3, token: signed, claims: {sub: null}}
- {id: no expiry, clause: EV-HTTP-7, token: signed, claims: {exp: null}}
- {id: a blank subject, clause: EV-HTTP-7, token: signed, claims: {sub: ' '}}
- {id: U+0000 in the subject, clause: EV-HTTP-7, token: signed, claims: {sub: "a\0b"}}
