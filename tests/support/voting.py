import json

from tests.support.provider import says


def votes(choice, **more):
    return says(json.dumps({"result": f"I choose {choice}.", "vote": choice, **more}))
