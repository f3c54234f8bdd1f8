from feynman_contracts.callbacks.platform import Platform


def test_the_pack_sends_again_after_a_429(lab):
    with lab.launch(env={"AI_CS_WEBHOOK_RATE_LIMIT": "2/second"}, roles=["api"]) as stack:
        statuses, platform = [], Platform(lab, stack)
        stack.http.event_hooks["response"].append(lambda response: statuses.append(response.status_code))

        sent = [platform.send() for _ in range(30) if 429 not in statuses]

    assert 429 in statuses
    assert statuses.count(200) == len(sent)
