"""Words that name an action in a path, as in `/runs/restore`, where another word would name a thing."""

_WORDS = """
abort accept ack acquire activate add apply approve archive assign attach authorize batch block book buy cancel capture
charge checkout claim clear clone close commit complete confirm copy create credit deactivate debit decline decrement
delete deliver deny deposit destroy detach disable dismiss downvote edit enable end enqueue expire fail finalize
finish follow freeze fulfil fulfill get grant hide hold import increment invite join leave like list lock log login
logout mark merge move mute new open pause pay pin publish purge read redeem refresh refund register reject release
remove rename renew reopen reserve reset resolve restart restore resume retry return revoke rotate save search send
set settle ship show star start stop submit subscribe suspend sync toggle transfer unarchive unassign unblock unfollow
unfreeze unlike unlock unpin unpublish unread unstar unsubscribe update upload upsert upvote verify void vote withdraw
"""
ACTIONS = frozenset(_WORDS.split())
