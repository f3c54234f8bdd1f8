# E7: which item a submission is about. An item has the submitted title and content unless it says otherwise.
- {id: named by its id, items: [{}, {title: 别的标题}], named: 1, found: 1}
- {id: matched by title and content, items: [{content: 别的原文}, {}], found: 1}
- {id: only the title matches, items: [{content: 别的原文}], found: null}
- {id: two items match, items: [{}, {}], found: null}
- {id: only another user's item matches, items: [{foreign: true}], found: null}
- {id: no item at all, items: [], found: null}
