name: notes
title: Notes
relations:
  note: {columns: [id, text], select: "select id, body as text from notes"}
examples:
  - says: Store a note
    request: {method: POST, path: /notes, user: reader, json: {text: "it's 光 $HOME"}}
